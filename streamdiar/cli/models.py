"""streamdiar models"""

from argparse import Namespace

from streamdiar.cli.messages import FAILED, printable, say
from streamdiar.errors import StreamdiarError
from streamdiar.frontend.segmenter import SEGMENTATION, Segmenter
from streamdiar.speakers import catalogue


def run(arguments: Namespace) -> int:
    status = _prepare() if arguments.download else 0
    for name, purpose, path in (
        ("campplus", "speakers, the default", catalogue.CAMPPLUS.cached()),
        ("builtin", "speakers, the fallback", catalogue.SHIPPED["builtin"]),
        ("ivector", "speakers, as i-vectors", catalogue.SHIPPED["ivector"]),
        ("segmentation-3.0", "voice activity", SEGMENTATION.cached()),
    ):
        place = f"{path.stat().st_size / 1e6:4.1f} MB  {printable(str(path))}" if path else "not downloaded"
        print(f"{name:<18}{purpose:<24}{place}")
    return status


def _prepare() -> int:
    """Loading leaves a network's parts in the cache too, so the first start is quick where that is read-only."""
    catalogue.load_speaker_model("builtin", 1)
    status = 0
    for source, load in (
        (SEGMENTATION, lambda: Segmenter(SEGMENTATION, 1)),
        (catalogue.CAMPPLUS, lambda: catalogue.load_speaker_model("campplus", 1)),
    ):
        try:
            source.fetch()
            load()
        except StreamdiarError as error:
            say(str(error))
            status = FAILED
    return status
