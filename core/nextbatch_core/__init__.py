"""Tables, the rules of a pool, and the store that keeps both."""
