"""One stream's front end: each block of audio in, the window's segments out."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from streamdiar.audio.ring import Ring
from streamdiar.clock import Timing
from streamdiar.frontend.activity import VOTE_COLUMNS, NeuralActivity
from streamdiar.frontend.energy import EnergyActivity
from streamdiar.frontend.features import BANDS
from streamdiar.frontend.segments import Encoder, Segments, cut_segments
from streamdiar.settings import Settings

type Detector = NeuralActivity | EnergyActivity


@dataclass
class FrontEnd:
    features: Ring
    votes: Ring
    outputs: Ring  # of the encoder
    detector_state: Any

    @classmethod
    def start(cls, detector: Detector, encoder: Encoder, timing: Timing) -> Self:
        block_frames = timing.step + encoder.context_frames
        return cls(
            features=Ring.of_shape(block_frames, BANDS),
            votes=Ring.of_shape(max(timing.window, timing.activity_window), VOTE_COLUMNS),
            outputs=Ring.of_shape(max(timing.window, block_frames) // encoder.stride, encoder.channels),
            detector_state=detector.start(timing),
        )

    def advance(
        self, block: np.ndarray, features: np.ndarray, detector: Detector, encoder: Encoder, timing: Timing
    ) -> None:
        """Hear one step of audio, given its log mel features."""
        self.features.append(features)
        self.votes.extend(len(features))
        detector.vote(self.detector_state, block, features, self.votes, timing)

        # The last step's newest outputs had not heard what came next: compute them again, with context on both sides.
        context = encoder.context_frames
        outputs = encoder.frame_outputs(self.features.last(min(len(features) + context, self.features.end)))
        self.outputs.extend(len(features) // encoder.stride)
        self.outputs.rewrite_last(outputs[-((len(features) + context // 2) // encoder.stride) :])

    def segments(self, frames: int, encoder: Encoder, settings: Settings) -> Segments:
        """Those of the last `frames`."""
        return cut_segments(self.votes.last(frames), self.outputs.last(frames // encoder.stride), encoder, settings)
