"""The operators of the default domain."""
