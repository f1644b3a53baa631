"""Answers in plain HTTP: the page and its files, and refusals."""

from http import HTTPStatus
from pathlib import Path

from websockets.datastructures import Headers
from websockets.http11 import Response

from streamdiar.server.protocol import HTTP_STATUSES, ServerError
from streamdiar.viewer.report import blank_report

PACKAGE = Path(__file__).parent.parent
FOLDERS = "server/page", "viewer"  # served as they lie in the package, so that their modules find each other
SHORT_PATHS = {
    "/": "server/page/index.html",
    "/streamdiar.mjs": "server/page/streamdiar.mjs",
    "/demo.opus": "cli/demo.opus",
}
TEXT, JSON = "text/plain; charset=utf-8", "application/json"
TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".mjs": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
    ".opus": "audio/ogg",
}
STATIC = ".css", ".mjs", ".svg"
POLICY = "default-src 'self'; media-src blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"


def read_page() -> dict[str, tuple[bytes, str]]:
    """Each path's content and type. Requests look things up here, and never reach the disk."""
    files = [file for folder in FOLDERS for file in (PACKAGE / folder).iterdir() if file.suffix in STATIC]
    paths = {f"/{file.relative_to(PACKAGE).as_posix()}": file for file in files}
    paths |= {path: PACKAGE / file for path, file in SHORT_PATHS.items()}
    page = {path: (file.read_bytes(), TYPES[file.suffix]) for path, file in paths.items()}
    return page | {"/report.html": (blank_report().encode(), TEXT)}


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
