"""Networks that are downloaded on first use."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from streamdiar.errors import StreamdiarError

ANSWER_SECONDS = 30
MOST_MODEL_MEGABYTES = 1000

# The hub's client reads this as it loads. Otherwise it reports on each transfer, and on the tools that it runs under.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


@dataclass(frozen=True)
class HubFile:
    """One pinned file on the Hugging Face hub."""

    repository: str
    name: str
    revision: str
    sha256: str
    ways_out: str

    def fetch(self) -> Path:
        """The file's path in the hub's cache. The network is used only if it is missing or damaged."""
        from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

        cached = try_to_load_from_cache(self.repository, self.name, revision=self.revision)
        if isinstance(cached, str) and checksum(cached) == self.sha256:
            return Path(cached)
        try:
            # With no network this fails at once, where the download would retry aloud for half a minute.
            url = hf_hub_url(self.repository, self.name, revision=self.revision)
            get_hf_file_metadata(url, token=False, timeout=ANSWER_SECONDS)
            # The file is public, so a user's token is not sent: one that has expired would be refused.
            path = hf_hub_download(
                self.repository, self.name, revision=self.revision, force_download=bool(cached), token=False
            )
        except Exception as error:  # the hub client passes on the errors of whichever HTTP library it uses
            raise self._failure(_root_cause(error)) from error
        if checksum(path) != self.sha256:
            raise self._failure("its checksum is wrong")
        return Path(path)

    def _failure(self, cause: str) -> StreamdiarError:
        url = f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{self.name}"
        return StreamdiarError(f"could not download {url} ({cause}). Try again, or {self.ways_out}")


def checksum(path: Path | str) -> str:
    """Every model file comes here before it is read."""
    try:
        if os.path.getsize(path) > MOST_MODEL_MEGABYTES * 10**6 or not os.path.isfile(path):
            raise StreamdiarError(f"a model must be a file of at most {MOST_MODEL_MEGABYTES} MB, and {path} is not")
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise StreamdiarError(f"cannot read the model {path}: {error.strerror}") from error


def _root_cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
