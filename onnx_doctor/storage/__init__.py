"""From bytes to a model and back, with the weights left on disk."""
