"""Speaker networks: CAM++ and the built-in one, with their calibration and weights."""
