"""Which inputs a model accepts, for programs and for people."""
