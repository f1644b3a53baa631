"""streamdiar serve"""

import asyncio
import logging
import re
import signal
import ssl
from argparse import Namespace
from pathlib import Path

from streamdiar.cli.engine_options import given_settings, settings_from
from streamdiar.cli.messages import say
from streamdiar.errors import StreamdiarError
from streamdiar.server import limits
from streamdiar.server.access import Access, is_loopback, read_token
from streamdiar.server.app import Config, Server
from streamdiar.server.options import Offer
from streamdiar.server.protocol import PATH, TOKEN_VARIABLE
from streamdiar.server.sockets import socket_cause


def run(arguments: Namespace) -> int:
    config = _config(arguments)
    logging.basicConfig(format="streamdiar: %(message)s")
    if config.tls is None and not is_loopback(config.host):
        say("warning: without --tls-cert or a proxy that adds TLS, the token and the audio cross the network in clear")
    asyncio.run(_serve(config))
    return 0


async def _serve(config: Config) -> None:
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task

    def stop(*_: object) -> None:
        if not task.cancelling():
            loop.call_soon_threadsafe(task.cancel)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)  # the loop's own handlers do not exist on Windows
    try:
        async with Server(config).running() as port:
            host, secure = f"[{config.host}]" if ":" in config.host else config.host, "s" if config.tls else ""
            address = f"{secure}://{host}:{port}"
            say(
                f"ready for {config.max_streams} streams with {config.offer.model}: "
                f"the page is at http{address}/ and streams go to ws{address}{PATH}"
            )
            while True:
                await asyncio.sleep(1)  # a signal that lands in another thread is handled when the loop next wakes
    except asyncio.CancelledError:
        say("stopped")
    except OSError as error:
        raise StreamdiarError(f"cannot listen on {config.host} port {config.port}: {socket_cause(error)}") from error


def _config(arguments: Namespace) -> Config:
    workers, streams = arguments.workers, arguments.max_streams
    for option, value, least, most in (
        ("--port", arguments.port, 0, 65535),
        ("--workers", workers, 1, 256),
        ("--max-streams", 1 if streams is None else streams, 1, 100_000),
        ("--idle-timeout", arguments.idle_timeout, 1, 3600),
    ):
        if not least <= value <= most:
            raise StreamdiarError(f"{option} must be from {least} to {most}, not {value}")
    access, tls = _access(arguments), _tls(arguments)
    offer = _offer(arguments)
    streams = streams or workers * limits.STREAMS.get(offer.model, limits.STREAMS["campplus"])
    return Config(arguments.host, arguments.port, workers, streams, arguments.idle_timeout, access, offer, tls)


def _offer(arguments: Namespace) -> Offer:
    """What needs deciding is decided here, once, so that all workers and all streams agree."""
    settings, given = settings_from(arguments), given_settings(arguments)
    if "voices" in given:
        from streamdiar.speakers.voices import VoiceFolder

        given["voices"] = VoiceFolder.scan(Path(given["voices"]))
    if settings.model != "auto" or settings.method != "vbhmm":
        return Offer(given)
    from streamdiar.models import resolve_model

    return Offer(given | {"model": resolve_model(settings).model}, is_model_automatic=True)


def _access(arguments: Namespace) -> Access:
    token = read_token(arguments.token_file)
    if token is None and not is_loopback(arguments.host):
        raise StreamdiarError(f"to listen on {arguments.host!r}, set a token in {TOKEN_VARIABLE} or --token-file")
    hosts = tuple(host.lower().strip("[]") for host in arguments.allow_host)
    origins = tuple(origin.lower().rstrip("/") for origin in arguments.allow_origin)
    if not all(re.fullmatch(r"[\w.-]+|[\da-f.]*(:[\da-f.]*){2,}", host) for host in hosts):
        raise StreamdiarError("--allow-host takes a name with no port, such as diarize.example.org")
    if not all(re.fullmatch(r"[\w+.-]+://[^/*\s]+", origin) for origin in origins):
        raise StreamdiarError("--allow-origin takes a site with no path, such as https://app.example.org")
    return Access(token, hosts, origins)


def _tls(arguments: Namespace) -> ssl.SSLContext | None:
    if not arguments.tls_cert:
        if arguments.tls_key:
            raise StreamdiarError("--tls-key needs --tls-cert")
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(arguments.tls_cert, arguments.tls_key)
    except OSError as error:
        cause = "they are not a PEM certificate and its key" if isinstance(error, ssl.SSLError) else error.strerror
        raise StreamdiarError(f"cannot use {arguments.tls_cert} and its key: {cause}") from error
    return context
