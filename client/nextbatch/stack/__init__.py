"""The whole service on one machine: Redis, the API and a worker for each queue."""
