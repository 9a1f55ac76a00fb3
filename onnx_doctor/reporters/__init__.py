"""Output formats. Each module's `render` turns the findings of a run into text."""
