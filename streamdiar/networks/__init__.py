"""ONNX networks: where they come from, how they are cut into the parts that the engine runs, and how those run."""
