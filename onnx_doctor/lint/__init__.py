"""Rules, their selection, and the engine that runs and fixes them."""
