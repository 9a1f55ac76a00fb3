"""Each operator's output shapes and constraints, one module per family."""
