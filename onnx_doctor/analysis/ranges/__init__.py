"""The values that a floating-point tensor can take. `Ranges` in `solver.py` works them out on demand."""
