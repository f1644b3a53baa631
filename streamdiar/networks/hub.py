"""Networks that are downloaded on first use."""

import hashlib
import os
import re
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from threading import Thread

from streamdiar.errors import StreamdiarError

MOST_MODEL_MEGABYTES = 1000
UNAUTHORISED = 401

# The hub's client reads this as it loads. Otherwise it reports on each transfer, and on the tools that it runs under.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


@dataclass(frozen=True)
class HubFile:
    """One pinned file on the Hugging Face hub, or on the mirror that HF_ENDPOINT names."""

    repository: str
    name: str
    revision: str
    sha256: str
    advice: str  # for when the download fails
    answer_seconds: float = 30

    def cached(self) -> Path | None:
        """The file in the hub's cache, if it is there and whole."""
        from huggingface_hub import try_to_load_from_cache

        path = try_to_load_from_cache(self.repository, self.name, revision=self.revision)
        return Path(path) if isinstance(path, str) and checksum(path) == self.sha256 else None

    def fetch(self) -> Path:
        """The file's path in the hub's cache. The network is used only if it is missing or damaged."""
        from huggingface_hub import hf_hub_download, hf_hub_url, try_to_load_from_cache

        if cached := self.cached():
            return cached
        url = hf_hub_url(self.repository, self.name, revision=self.revision)
        is_damaged = bool(try_to_load_from_cache(self.repository, self.name, revision=self.revision))
        try:
            token = self._token_for(url)
            path = hf_hub_download(
                self.repository, self.name, revision=self.revision, force_download=is_damaged, token=token
            )
        except Exception as error:  # the hub client passes on the errors of whichever HTTP library it uses
            raise self._failure(url, root_cause(error)) from error
        if checksum(path) != self.sha256:
            raise self._failure(url, "its checksum is wrong")
        return Path(path)

    def _token_for(self, url: str) -> str | bool:
        """The file is public, and an expired token would be refused: only a hub that asks for the user's gets it."""
        from huggingface_hub.errors import HfHubHTTPError
        from huggingface_hub.utils import get_token_to_send  # type: ignore[attr-defined]

        try:
            self._ask(url, False)
        except HfHubHTTPError as error:
            if error.response.status_code != UNAUTHORISED or not (token := get_token_to_send(None)):
                raise
            self._ask(url, token)
            return token
        return False

    def _ask(self, url: str, token: str | bool) -> None:
        """With no network this fails at once, where the download would retry aloud for half a minute."""
        from huggingface_hub import get_hf_file_metadata

        answer: Future[object] = Future()

        def ask() -> None:
            try:
                answer.set_result(get_hf_file_metadata(url, token=token, timeout=2 * self.answer_seconds))
            except Exception as error:
                answer.set_exception(error)

        # The client's own timeout starts again for each address of the host, and does not cover looking them up.
        Thread(target=ask, daemon=True).start()
        try:
            answer.result(self.answer_seconds)
        except TimeoutError:
            raise TimeoutError(f"no answer in {self.answer_seconds:g} s") from None

    def _failure(self, url: str, cause: str) -> StreamdiarError:
        message = f"could not download {url} ({cause}). {self.advice}"
        return StreamdiarError(re.sub(r"://[^/\s]*@", "://", message))  # a mirror's address may hold a password


def checksum(path: Path | str) -> str:
    """Every model file comes here before it is read."""
    try:
        if os.path.getsize(path) > MOST_MODEL_MEGABYTES * 10**6 or not os.path.isfile(path):
            raise StreamdiarError(f"a model must be a file of at most {MOST_MODEL_MEGABYTES} MB, and {path} is not")
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise StreamdiarError(f"cannot read the model {path}: {error.strerror}") from error


def root_cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    return str(error).strip().partition("\n")[0].partition(" for url ")[0].rstrip(".") or type(error).__name__
