"""The default strategy: pick the rows that most lower a model's variance over the pool."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.ensemble import ExtraTreesRegressor

from nextbatch_strategies.arrays import Floats, Indices, Progress
from nextbatch_strategies.problem import Batch, Problem, Reasons

SAMPLE = 2000
NOISE = 0.1


def select(problem: Problem, rng: np.random.Generator, progress: Progress) -> Batch:
    """Greedy variance reduction under a kernel that randomised trees have shaped."""
    size = min(problem.size or len(problem.candidates), len(problem.candidates))
    candidates = _sample(problem.candidates, max(SAMPLE, size), rng)
    chosen = _sample(np.r_[problem.labeled, problem.pending, problem.failed], SAMPLE, rng)
    points = problem.features.standard[np.r_[candidates, chosen]]
    predicted = np.full((len(points), problem.labels.shape[1]), np.nan)
    uncertainty = predicted.copy()
    weights, scale = np.full(points.shape[1], 1 / points.shape[1]), np.ones(len(points))
    for target, labels in enumerate(problem.labels.T):
        known = _sample(np.flatnonzero(~np.isnan(labels)), SAMPLE, rng)
        if len(known) < 5 or np.ptp(labels[known]) == 0:
            continue
        forest = ExtraTreesRegressor(64, bootstrap=True, random_state=int(rng.integers(2**31)))
        forest.fit(problem.features.standard[known], labels[known] / labels[known].std())
        votes = np.array([tree.predict(points) for tree in forest]) * labels[known].std()
        predicted[:, target], uncertainty[:, target] = votes.mean(axis=0), votes.std(axis=0)
        if forest.feature_importances_.any():
            weights = forest.feature_importances_
            scale = (votes.var(axis=0) / votes.var(axis=0).mean() + 0.001) ** 0.25
    stretched = points * np.sqrt(weights)
    kernel = np.exp(-cdist(stretched, stretched)) * np.outer(scale, scale)
    picks, gains = _reduce_variance(kernel, len(candidates), size, progress)
    reasons = Reasons(predicted[picks], uncertainty[picks], gains / gains.sum())
    return Batch(candidates[picks], reasons=reasons)


def _sample(rows: Indices, size: int, rng: np.random.Generator) -> Indices:
    return rows if len(rows) <= size else rng.choice(rows, size, replace=False)


def _reduce_variance(
    kernel: Floats, free: int, size: int, progress: Progress
) -> tuple[Indices, Floats]:
    known = kernel[free:, free:] + NOISE * np.eye(len(kernel) - free)
    cross = kernel[free:, :free]
    kernel = kernel[:free, :free] - cross.T @ np.linalg.solve(known, cross)
    picks, gains = np.zeros(size, np.intp), np.zeros(size)
    for step in range(size):
        progress(step / size)
        gain = np.einsum("ij,ij->j", kernel, kernel) / (kernel.diagonal() + NOISE)
        gain[picks[:step]] = -np.inf
        row = picks[step] = gain.argmax()
        gains[step] = gain[row]
        kernel -= np.outer(kernel[row], kernel[row] / (kernel[row, row] + NOISE))
    return picks, gains
