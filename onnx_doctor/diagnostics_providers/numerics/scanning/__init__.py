"""What needs NumPy, and so is imported only for `--weights`."""
