"""Backups of a deployment or of one pool, in a format that owes nothing to Redis."""
