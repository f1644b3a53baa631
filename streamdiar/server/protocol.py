"""Version 1 of the protocol: its path and its errors."""

from streamdiar.errors import StreamdiarError
from streamdiar.server import messages

PATH = "/v1/stream"
TOKEN_VARIABLE = "STREAMDIAR_TOKEN"

CLOSE_CODES = {
    "bad_option": 1008,
    "bad_message": 1008,
    "bad_audio": 1008,
    "bad_checkpoint": 1008,
    "incompatible_checkpoint": 1008,
    "too_large": 1009,
    "idle": 1008,
    "internal": 1011,
    "worker_lost": 1011,
    "shutting_down": 1012,
    "busy": 1013,
}
RETRIED = ("idle", "worker_lost", "shutting_down", "busy")
HTTP_STATUSES = {"unauthorized": 401, "forbidden_origin": 403, "forbidden_host": 403, "not_found": 404}


class ServerError(StreamdiarError):
    """An error of the protocol: a stable `code`, and a sentence."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code, self.message = code, message

    def __str__(self) -> str:
        return self.message

    def to_json(self) -> str:
        return messages.encode(messages.Error(self.code, self.message, retry=self.code in RETRIED))


def message_type(text: str) -> str:
    try:
        return messages.type_of(text)
    except StreamdiarError as error:
        raise ServerError("bad_message", f"{error}. A text frame is JSON with a type") from None


def parse_message(text: str) -> messages.KeepAlive | messages.End | messages.Call:
    try:
        return messages.from_client(text)
    except StreamdiarError as error:
        expected = "keep_alive, end, rename, enroll, skip or flush"
        raise ServerError("bad_message", f"{error}. A text frame is JSON whose type is {expected}") from None
