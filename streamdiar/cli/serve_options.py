"""The options of `streamdiar serve`. Nothing heavy is imported here, so that --help stays quick."""

import argparse
from pathlib import Path

from streamdiar.cli.engine_options import add_settings_options
from streamdiar.server import limits


def add_options(serve: argparse.ArgumentParser) -> None:
    serve.usage = "streamdiar serve [options]"
    serve.epilog = "Clients may choose their own latency, speakers, max-speakers and method."
    add = serve.add_argument
    add("--host", default="127.0.0.1", help="address to listen on; all but loopback need a token (default: 127.0.0.1)")
    add("--port", type=int, default=7007, help="port to listen on, or 0 for any free one (default: 7007)")
    add("--workers", type=int, default=1, metavar="N", help="processes that label audio, one to a core (default: 1)")
    usual = "{campplus} for each worker, or {builtin} with builtin".format_map(limits.STREAMS)
    streams = f"refuse streams past this many (default: {usual})"
    add("--max-streams", type=int, metavar="N", help=streams)
    idle = f"drop a client that sends or reads nothing for so long (default: {limits.IDLE_SECONDS:g})"
    add("--idle-timeout", type=float, default=limits.IDLE_SECONDS, metavar="S", help=idle)
    add = serve.add_argument_group("access").add_argument
    add("--token-file", type=Path, metavar="FILE", help="the token that clients must give (default: $STREAMDIAR_TOKEN)")
    add("--allow-host", action="append", default=[], metavar="NAME", help="a name that clients reach the server by")
    add("--allow-origin", action="append", default=[], metavar="URL", help="another site whose pages may connect")
    add("--tls-cert", type=Path, metavar="FILE", help="serve wss:// and https:// with this PEM certificate chain")
    add("--tls-key", type=Path, metavar="FILE", help="its private key, if that is in a file of its own")
    add_settings_options(serve, "live")
