"""Where a difference between two runs arises, and how much of it each place makes."""
