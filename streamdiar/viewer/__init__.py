"""The viewer that the live page and the report share: browser modules, and the Python that packs them into a file."""
