"""Symbolic sizes: their arithmetic, their text, and the conditions on them."""
