"""One stream's front end: each block of audio in, the window's segments out."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from streamdiar.audio.ring import Ring
from streamdiar.clock import Timing
from streamdiar.frontend.activity import SPEECH, VOTE_COLUMNS, WEIGHT, NeuralActivity
from streamdiar.frontend.energy import EnergyActivity
from streamdiar.frontend.features import BANDS
from streamdiar.frontend.segments import Encoder, Segments, cut_segments
from streamdiar.settings import Settings

type Detector = NeuralActivity | EnergyActivity

FAINTEST_SPEECH = 0.15  # a chance from which later votes could still make a frame speech


def holds_speech(votes: np.ndarray) -> bool:
    """Whether these frames are worth the speaker model's time."""
    return bool((votes[:, SPEECH] > FAINTEST_SPEECH * votes[:, WEIGHT]).any())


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

        context = encoder.context_frames
        self.outputs.extend(len(features) // encoder.stride)
        # The last step's newest outputs had not heard what came next: compute them again, with context on both sides.
        renewed = min(len(features) + context // 2, len(self.votes.rows))
        if holds_speech(self.votes.last(renewed)):
            outputs = encoder.frame_outputs(self.features.last(min(len(features) + context, self.features.end)))
            self.outputs.rewrite_last(outputs[-(renewed // encoder.stride) :])

    def segments(self, frames: int, encoder: Encoder, settings: Settings) -> Segments:
        """Those of the last `frames`."""
        return cut_segments(self.votes.last(frames), self.outputs.last(frames // encoder.stride), encoder, settings)
