"""The files that streamdiar reads and writes."""
