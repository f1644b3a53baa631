"""Where networks come from, and how they are run."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import onnx
from google.protobuf.message import DecodeError

from streamdiar.errors import StreamdiarError

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

ANSWER_SECONDS = 30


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
        if isinstance(cached, str) and self._is_intact(cached):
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
        if not self._is_intact(path):
            raise self._failure("its checksum is wrong")
        return Path(path)

    def _is_intact(self, path: str) -> bool:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256

    def _failure(self, cause: str) -> StreamdiarError:
        url = f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{self.name}"
        return StreamdiarError(f"could not download {url} ({cause}). Try again, or {self.ways_out}")


def read_network(path: Path) -> onnx.ModelProto:
    try:
        return onnx.load(path, format="protobuf")
    except OSError as error:
        raise StreamdiarError(f"cannot read the model {path}: {error.strerror}") from error
    except DecodeError as error:
        raise StreamdiarError(f"{path} is not an ONNX model") from error


def start_session(network: onnx.ModelProto, threads: int) -> "InferenceSession":
    # Its official builds report to Microsoft unless they are told otherwise before they load.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime  # here, so that BIC, which needs no network, starts without it

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # its errors reach us as exceptions
    # A live stream is idle between steps: spinning threads would burn a core while they wait.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(network.SerializeToString(), options, providers=["CPUExecutionProvider"])


def subgraph(network: onnx.ModelProto, inputs: list[str], outputs: list[str]) -> onnx.ModelProto:
    """The part of a network between named float tensors.

    onnx.utils.Extractor does this only after shape inference, which takes seconds on CAM++.
    """
    needed, nodes = set(outputs), []
    for node in reversed(network.graph.node):
        if needed.difference(inputs).intersection(node.output):
            nodes.append(node)
            needed.update(node.input)
    graph = onnx.helper.make_graph(
        nodes[::-1],
        "part",
        [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in inputs],
        [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs],
        [weights for weights in network.graph.initializer if weights.name in needed],
    )
    return onnx.helper.make_model(graph, opset_imports=network.opset_import, ir_version=network.ir_version)


def _root_cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
