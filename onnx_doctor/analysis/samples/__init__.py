"""Where the samples of a batch lie in each value, and whether every node keeps them apart."""
