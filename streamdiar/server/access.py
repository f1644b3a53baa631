"""Who may use the server."""

import base64
import hmac
import os
import re
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from websockets.datastructures import Headers

from streamdiar.errors import StreamdiarError
from streamdiar.files import read_text
from streamdiar.server.protocol import TOKEN_VARIABLE, ServerError

SUBPROTOCOL = "streamdiar"
TOKEN_PREFIX = "token."  # browsers cannot set a header, and a token in the URL would reach a proxy's log
SHORTEST_TOKEN, LONGEST_TOKEN = 16, 1000


def read_token(file: Path | None) -> str | None:
    """From the file, or else the environment."""
    token = read_text(file, "utf-8") if file else os.environ.get(TOKEN_VARIABLE)
    if token is not None and not re.fullmatch(rf"[!-~]{{{SHORTEST_TOKEN},{LONGEST_TOKEN}}}", token := token.strip()):
        raise StreamdiarError(f"the token must be {SHORTEST_TOKEN} to {LONGEST_TOKEN} ASCII characters, with no spaces")
    return token


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class Access:
    token: str | None = field(default=None, repr=False)
    hosts: tuple[str, ...] = ()  # lower case, besides loopback
    origins: tuple[str, ...] = ()  # lower case, besides the server's own

    def check_host(self, headers: Headers) -> None:
        """A page elsewhere can point its own name at 127.0.0.1, but then it lacks the token, if there is one."""
        try:
            name = urlsplit(f"//{_only(headers, 'Host')}").hostname or ""
        except ValueError:
            name = ""
        if not (is_loopback(name) or name in self.hosts or (self.token and not self.hosts)):
            raise ServerError("forbidden_host", "the server does not answer to that name; see --allow-host")

    def check_origin(self, headers: Headers) -> None:
        """Browsers always say which site a page came from. Other clients need not."""
        host = _only(headers, "Host")
        if "Origin" in headers and _only(headers, "Origin") not in (f"http://{host}", f"https://{host}", *self.origins):
            raise ServerError("forbidden_origin", "pages from that site may not use this server; see --allow-origin")

    def check_token(self, headers: Headers) -> None:
        if self.token is None:
            return
        bearers = [value.partition(" ") for value in headers.get_all("Authorization")]
        offers = [(token.strip(), self.token) for scheme, _, token in bearers if scheme.lower() == "bearer"]
        # In base64, because a subprotocol cannot hold every character.
        subprotocol = TOKEN_PREFIX + base64.urlsafe_b64encode(self.token.encode()).decode().rstrip("=")
        protocols = [part.strip() for part in ",".join(headers.get_all("Sec-WebSocket-Protocol")).split(",")]
        offers += [(protocol, subprotocol) for protocol in protocols if protocol.startswith(TOKEN_PREFIX)]
        if not any(hmac.compare_digest(ours.encode(), theirs.encode(errors="replace")) for theirs, ours in offers[:1]):
            raise ServerError("unauthorized", "the token is missing or wrong")


def _only(headers: Headers, name: str) -> str:
    values = headers.get_all(name)
    return values[0].lower() if len(values) == 1 else ""
