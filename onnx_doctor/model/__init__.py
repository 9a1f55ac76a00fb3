"""What a model is: its scopes, nodes, values and tensors."""
