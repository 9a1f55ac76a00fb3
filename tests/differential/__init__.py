"""Seeded models whose results in ONNX Runtime must survive `--fix` and each command that edits."""
