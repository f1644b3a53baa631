"""How a network is run."""

import os
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from onnxruntime import InferenceSession


def start_session(network: np.ndarray, threads: int) -> InferenceSession:
    # Its official builds report to Microsoft unless they are told otherwise before they load.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime  # here, so that BIC, which needs no network, starts without it

    onnxruntime.disable_telemetry_events()  # for Windows builds that trace through the system, and ignore the variable
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # its errors reach us as exceptions
    # A live stream is idle between steps: spinning threads would burn a core while they wait.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(network.tobytes(), options, providers=["CPUExecutionProvider"])
