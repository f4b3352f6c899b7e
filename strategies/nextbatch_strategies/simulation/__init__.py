"""Replay strategies on rows whose labels are known, and compare them."""
