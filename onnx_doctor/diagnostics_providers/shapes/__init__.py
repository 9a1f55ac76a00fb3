"""The `SHAPE` rules."""
