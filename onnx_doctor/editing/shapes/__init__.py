"""Changing the sizes that a model declares or has baked in."""
