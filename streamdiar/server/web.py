"""Answers in plain HTTP: the page and its files, and refusals."""

from http import HTTPStatus
from pathlib import Path

from websockets.datastructures import Headers
from websockets.http11 import Response

from streamdiar.server.protocol import HTTP_STATUSES, ServerError

PAGE = Path(__file__).parent / "page"
DEMO = Path(__file__).parent.parent / "cli" / "demo.opus"
TEXT, JSON = "text/plain; charset=utf-8", "application/json"
TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".mjs": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
    ".opus": "audio/ogg",
}
POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"


def read_page() -> dict[str, tuple[bytes, str]]:
    """Each path's content and type. Requests look things up here, and never reach the disk."""
    paths = [path for path in (*PAGE.iterdir(), DEMO) if path.suffix in TYPES]
    files = {f"/{path.name}": (path.read_bytes(), TYPES[path.suffix]) for path in paths}
    return files | {"/": files["/index.html"]}


def respond(status: int, body: bytes, content_type: str = TEXT) -> Response:
    headers = {
        "Content-Type": content_type,
        "Content-Length": str(len(body)),
        "Connection": "close",
        "Cache-Control": "no-store",
        "Content-Security-Policy": POLICY,
        "X-Content-Type-Options": "nosniff",
    }
    if status == HTTPStatus.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    return Response(status, HTTPStatus(status).phrase, Headers(headers), body)


def refuse(error: ServerError) -> Response:
    return respond(HTTP_STATUSES[error.code], error.to_json().encode(), JSON)
