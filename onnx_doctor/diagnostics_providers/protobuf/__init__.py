"""The `PB` rules."""
