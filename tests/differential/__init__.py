"""Seeded models whose results in ONNX Runtime must survive `--fix`, `prefix` and `merge`."""
