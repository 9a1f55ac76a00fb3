"""What can be known about a model without running it: types, shapes, constants, lifetimes, cost."""
