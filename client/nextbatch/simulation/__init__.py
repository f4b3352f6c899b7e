"""Compare strategies on data whose labels are known."""
