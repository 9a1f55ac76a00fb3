"""One page per rule. Installed as `onnx_doctor.rules`."""
