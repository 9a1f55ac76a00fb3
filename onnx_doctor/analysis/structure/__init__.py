"""Facts that need no shapes."""
