"""The `META` rules."""
