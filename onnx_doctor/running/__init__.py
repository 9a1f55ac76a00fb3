"""Running models: their inputs, the runtimes, and how far two results are apart."""
