"""The one exception for faults that a user can put right."""


class StreamdiarError(ValueError):
    """Bad input, an impossible setting or a missing model. Its message is one line that names the cause."""
