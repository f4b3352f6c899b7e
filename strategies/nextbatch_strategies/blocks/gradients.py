"""Rows as a small neural network sees them: sketched gradients of its output by its weights."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from nextbatch_strategies.arrays import Floats, Matrix, Progress, row_blocks

_HIDDEN = (64, 64)
_EPOCHS = 100
_SKETCH_WIDTH = 256


def fit_network(points: Matrix, labels: Floats, rng: np.random.Generator) -> list[Matrix]:
    """The layers of a ReLU network. Each is a matrix of weights, with the biases as a last row."""
    network = MLPRegressor(
        hidden_layer_sizes=_HIDDEN,
        learning_rate_init=0.005,
        max_iter=_EPOCHS,
        random_state=rng.integers(2**32),
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The epochs are few on purpose.
        network.fit(points, labels.astype(np.float32))
    return [np.vstack(layer) for layer in zip(network.coefs_, network.intercepts_, strict=True)]


def sketched_gradients(
    layers: Sequence[Matrix],
    points: Matrix,
    rng: np.random.Generator,
    progress: Progress,
    width: int = _SKETCH_WIDTH,
) -> Matrix:
    """`width` numbers for each point, whose inner products estimate those of the gradients.

    A layer's gradient is the outer product of its input and the slope at its output. Projecting
    the two apart and multiplying the results sketches that product without ever forming it.
    """
    signs = np.array([-1, 1], dtype=np.float32)
    projections = [[rng.choice(signs, (side, width)) for side in layer.shape] for layer in layers]
    sketch = np.zeros((len(points), width), dtype=np.float32)
    for block in row_blocks(len(points), max(width, points.shape[1])):
        progress(block.start / len(points))
        ones = np.ones((block.stop - block.start, 1), dtype=np.float32)
        inputs = [np.hstack([points[block], ones])]
        for layer in layers[:-1]:
            inputs.append(np.hstack([np.maximum(inputs[-1] @ layer, 0), ones]))
        slope = ones
        for depth in reversed(range(len(layers))):
            of_input, of_slope = projections[depth]
            sketch[block] += (inputs[depth] @ of_input) * (slope @ of_slope)
            if depth:
                slope = (slope @ layers[depth][:-1].T) * (inputs[depth][:, :-1] > 0)
    sketch /= np.sqrt(width)
    return sketch
