"""What a fix changes, as a diff."""
