"""Types, shapes and small constants, node by node."""
