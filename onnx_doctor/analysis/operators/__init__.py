"""Each operator's attribute values, output shapes, traits and cost, one module per family."""
