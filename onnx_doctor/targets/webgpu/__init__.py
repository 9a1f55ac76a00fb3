"""onnxruntime-web with its native WebGPU execution provider."""
