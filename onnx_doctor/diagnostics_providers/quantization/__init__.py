"""The `QNT` rules."""
