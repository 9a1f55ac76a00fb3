"""Facts about a model, worked out without running it.

`analyse` in `inference/result.py` gives an `Analysis`, under the sizes of a `Bindings`. This module imports
neither, since settings need `Bindings` before onnx is loaded.
"""
