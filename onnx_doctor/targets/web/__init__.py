"""onnxruntime-web, on WebAssembly."""
