"""The `NUM` rules."""
