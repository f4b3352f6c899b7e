"""What a deployment remembers, as frozen records, and the rules that need no store."""
