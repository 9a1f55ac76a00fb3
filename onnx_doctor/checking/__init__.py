"""Checking files and models, for the command line and for the Python API."""
