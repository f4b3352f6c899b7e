"""The model that is fitted to a pool's labels, and what can be said about it."""
