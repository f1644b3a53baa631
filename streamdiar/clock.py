"""The engine's integer clock: samples at 16 kHz, and frames of 10 ms."""

from dataclasses import dataclass

SAMPLE_RATE = 16_000
FRAME_SAMPLES = 160
FRAME_RATE = SAMPLE_RATE // FRAME_SAMPLES
RESAMPLER_DELAY_FRAMES = 2  # audio after a block that its resampling needs; it counts towards the latency


@dataclass(frozen=True)
class Timing:
    """How an engine moves through audio, in frames. The step and the window are whole segments."""

    segment: int
    step: int
    ahead: int  # the end of the window, which a step leaves pending
    window: int
    activity_window: int  # what the neural detector hears at once
    activity_period: int  # the most between two such windows; in between, it goes on from the last one
