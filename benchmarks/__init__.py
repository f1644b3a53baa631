"""Accuracy and speed beside other diarizers. From the checkout: python -m benchmarks.accuracy DATA, and .speed."""

import os

os.environ["STREAMDIAR_MODEL"] = "builtin"  # for a row that names no model, whatever the hub and its cache hold
