"""OpenCV's `dnn` module, on the CPU."""
