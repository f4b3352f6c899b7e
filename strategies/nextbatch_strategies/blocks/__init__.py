"""The fast arithmetic that strategies share."""
