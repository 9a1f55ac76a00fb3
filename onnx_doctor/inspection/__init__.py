"""A model described in plain data, for `inspect` to print and the viewer to draw."""
