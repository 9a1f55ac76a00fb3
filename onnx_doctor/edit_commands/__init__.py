"""The front of `extract` and `edit`: what is asked, in which order it is done, and what is said of it."""
