"""Which sizes of its inputs a model takes, from what its nodes require of them."""
