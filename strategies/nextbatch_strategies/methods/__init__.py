"""One module for each strategy of the catalog.

Each has `select(problem, rng, progress, *, <options>) -> Batch`. It is given a validated problem
with enough labels, and returns `problem.count` of `problem.candidates`.
"""
