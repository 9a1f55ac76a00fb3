"""Reading, indexing, editing and writing models, with their weights left on disk."""
