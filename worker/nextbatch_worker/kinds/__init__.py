"""One module for each kind of job. Its `run` computes under a lease, and commits."""
