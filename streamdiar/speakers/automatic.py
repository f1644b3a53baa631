"""What `--model auto` stands for: CAM++, or the builtin network where that cannot be had."""

import hashlib
import os
import warnings
from copy import replace
from functools import cache
from threading import Lock

from streamdiar.errors import StreamdiarError
from streamdiar.networks.cache import has_parts, keep, recall
from streamdiar.speakers import catalogue
from streamdiar.speakers.network.model import PARTS_KIND, network_parts

ANSWER_SECONDS = 3
FAILURE_KEPT_SECONDS = 3600

_deciding = Lock()


def automatic_model() -> str:
    """Decided once in a process, so that its streams and recordings never mix models."""
    chosen = os.environ.get("STREAMDIAR_MODEL") or "auto"
    with _deciding:
        return _decide() if chosen == "auto" else chosen


def recent_failure() -> str | None:
    """Why CAM++ could not be had from this hub in the last hour, unless it has been had since."""
    cause = None if has_parts(PARTS_KIND, catalogue.CAMPPLUS) else recall(_failure_name(), FAILURE_KEPT_SECONDS)
    return cause.decode(errors="replace") if cause else None


@cache
def _decide() -> str:
    if not (cause := recent_failure()):
        advice = "`streamdiar models --download` tries again, and --model builtin does without"
        try:
            network_parts(replace(catalogue.CAMPPLUS, answer_seconds=ANSWER_SECONDS, advice=advice))
            return "campplus"
        except StreamdiarError as error:
            cause = str(error)
            keep(_failure_name(), cause.encode(errors="replace"))
    warnings.warn(f"using the builtin model, not the more accurate CAM++: {cause}", stacklevel=1)
    return "builtin"


def _failure_name() -> str:
    """Another mirror, or going online, deserves another try."""
    from huggingface_hub import constants

    hub = f"{constants.ENDPOINT} {constants.HF_HUB_OFFLINE}"
    return f"failure-{hashlib.sha256(hub.encode()).hexdigest()[:16]}.txt"
