"""Merging two models, putting a prefix on names, and adding an axis to the outputs."""
