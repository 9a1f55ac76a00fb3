"""The viewer in the browser. Python works out the facts; the page in `static/` lays out and draws."""
