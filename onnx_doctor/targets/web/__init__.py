"""onnxruntime-web, on WebAssembly and with its native WebGPU execution provider."""
