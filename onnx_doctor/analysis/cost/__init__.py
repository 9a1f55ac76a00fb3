"""What a model costs: arithmetic, parameters and memory."""
