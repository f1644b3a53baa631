"""The options of `streamdiar serve`. Nothing heavy is imported here, so that --help stays quick."""

import argparse
from pathlib import Path


def add_serve_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--host", default="127.0.0.1", help="address to listen on; all but loopback need a token (default: 127.0.0.1)")
    add("--port", type=int, default=7007, help="port to listen on, or 0 for any free one (default: 7007)")
    add("--token-file", type=Path, metavar="FILE", help="the token that clients must give")
