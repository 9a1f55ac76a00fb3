"""`compare`: whether two models give the same results, why not, and the cure."""
