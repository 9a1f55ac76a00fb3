"""Moving a model to another opset or IR version."""
