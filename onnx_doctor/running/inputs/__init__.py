"""What a model is run on: inputs from files, or generated ones. No runtime is imported here."""
