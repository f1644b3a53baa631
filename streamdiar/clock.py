"""The engine's integer clock: samples at 16 kHz, and frames of 10 ms."""

SAMPLE_RATE = 16_000
FRAME_SAMPLES = 160
FRAME_RATE = SAMPLE_RATE // FRAME_SAMPLES
RESAMPLER_DELAY_FRAMES = 2  # audio after a block that its resampling needs; it counts towards the latency
