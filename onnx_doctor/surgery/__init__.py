"""`extract` and `edit`: cutting a part out of a model, and changing its interface, versions or storage."""
