"""One whole recording."""
