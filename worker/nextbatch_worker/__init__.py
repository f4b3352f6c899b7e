"""The Celery worker: it claims jobs, computes them and commits their results."""
