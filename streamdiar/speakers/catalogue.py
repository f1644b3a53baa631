"""The speaker models that have names, and model files given by path."""

from pathlib import Path

from streamdiar.errors import StreamdiarError
from streamdiar.networks.hub import HubFile, checksum
from streamdiar.speakers.ivector.file import read_ivector_model
from streamdiar.speakers.model import SpeakerModel
from streamdiar.speakers.network.calibration import read_calibration
from streamdiar.speakers.network.model import SpeakerNetwork

WEIGHTS = Path(__file__).parent / "network" / "weights"
SHIPPED = {"builtin": WEIGHTS / "builtin.onnx", "ivector": Path(__file__).parent / "ivector" / "ivector.npz"}
NAMED_MODELS = (*SHIPPED, "campplus")
CAMPPLUS = HubFile(
    "csukuangfj/speaker-embedding-models",
    "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
    "0743f301363dec56491a490f6d6cbc9d67f9a3bf",
    "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
    advice="Try again, pass a copy of that file with --model, or use --model builtin, which needs no download",
)


def load_speaker_model(model: str, threads: int) -> SpeakerModel:
    if model == "campplus":
        return SpeakerNetwork(CAMPPLUS, read_calibration(WEIGHTS / "campplus.json"), threads)
    path = SHIPPED.get(model, Path(model))
    if not path.is_file():
        raise StreamdiarError(
            f"model must be auto, builtin, campplus, ivector or a model file, and there is no file {model!r}"
        )
    if path.suffix == ".npz":
        return read_ivector_model(path)
    is_builtin = checksum(path) == checksum(SHIPPED["builtin"])
    usual = read_calibration(WEIGHTS / ("builtin.json" if is_builtin else "campplus.json"))
    own = read_calibration(path.with_suffix(".json"), usual) if path.with_suffix(".json").is_file() else usual
    return SpeakerNetwork(path, own, threads, own.changes_from(usual))
