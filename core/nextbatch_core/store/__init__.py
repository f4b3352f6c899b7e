"""The only package that knows Redis: its keys, its transactions and its scripts."""
