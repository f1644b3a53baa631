"""One stream's front end: each block of audio in, the window's segments out."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from streamdiar.audio.ring import Ring
from streamdiar.clock import FRAME_RATE, FRAME_SAMPLES
from streamdiar.frontend import activity, features
from streamdiar.frontend.activity import NeuralActivity
from streamdiar.frontend.energy import EnergyActivity
from streamdiar.frontend.segments import Segments, cut_segments
from streamdiar.settings import Settings
from streamdiar.speakers.network import SpeakerNetwork

Detector = NeuralActivity | EnergyActivity


@dataclass
class FrontEnd:
    audio: Ring
    features: Ring
    votes: Ring
    outputs: Ring  # of the speaker network's trunk
    detector_state: Any

    @classmethod
    def start(cls, detector: Detector, network: SpeakerNetwork, settings: Settings) -> Self:
        block_frames = settings.step_frames + _context_frames(network)
        return cls(
            audio=Ring.of_shape(activity.WINDOW_SAMPLES),
            features=Ring.of_shape(block_frames, features.BANDS),
            votes=Ring.of_shape(max(settings.window_frames, activity.WINDOW_FRAMES), activity.VOTE_COLUMNS),
            outputs=Ring.of_shape(max(settings.window_frames, block_frames) // network.stride, network.channels),
            detector_state=detector.start(),
        )

    def advance(self, block: np.ndarray, detector: Detector, network: SpeakerNetwork, settings: Settings) -> Segments:
        self.audio.append(block)
        # A frame's window ends where the frame does, so features add nothing to the latency.
        new_features = features.log_mel(self.audio.last(len(block) + features.WINDOW_SAMPLES - FRAME_SAMPLES))
        self.features.append(new_features)
        self.votes.extend(len(new_features))
        detector.vote(self.detector_state, self.audio, new_features, self.votes)

        # The last step's newest outputs had not heard what came next: compute them again, with context on both sides.
        context = _context_frames(network)
        outputs = network.frame_outputs(self.features.last(min(len(new_features) + context, self.features.end)))
        self.outputs.extend(len(new_features) // network.stride)
        self.outputs.rewrite_last(outputs[-((len(new_features) + context // 2) // network.stride) :])

        frames = settings.window_frames
        return cut_segments(self.votes.last(frames), self.outputs.last(frames // network.stride), network, settings)


def _context_frames(network: SpeakerNetwork) -> int:
    return round(network.calibration.context_seconds * FRAME_RATE / network.stride) * network.stride
