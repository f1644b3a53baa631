"""Accuracy and speed beside other diarizers. From the checkout: python -m benchmarks.accuracy DATA, and .speed."""
