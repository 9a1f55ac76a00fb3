"""Fuzz targets. `python -m tests.fuzz --help` runs one for long, and the suite runs each briefly."""
