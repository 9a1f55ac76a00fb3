"""Each operator's attribute values, output shapes and cost, one module per family."""
