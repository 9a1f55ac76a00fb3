"""What must hold of a right model, tested by running it. No reference is needed."""
