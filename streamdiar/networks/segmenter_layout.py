"""The sizes of segmentation-3.0, and the names of the tensors between its parts."""

FILTERS = 80
FILTER_TAPS = 251
FILTER_STRIDE = 10
LAYERS, HIDDEN = 4, 128
NORM_CHANNELS = (FILTERS, 60, 60)

ROWS = ["middle", "half_range", "offset", "gain"]
SCALINGS = [f"{part}{layer}" for layer in range(len(NORM_CHANNELS)) for part in ("scale", "shift")]
STATES = [f"{part}{layer}" for layer in range(LAYERS) for part in ("hidden", "cell")]
NEXT_STATES = [f"next_{name}" for name in STATES]
