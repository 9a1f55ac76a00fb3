"""An export against the function or the torch module that it came from."""
