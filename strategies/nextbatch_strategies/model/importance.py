"""Which of the user's columns the predictions depend on."""

from collections.abc import Sequence

import numpy as np

from nextbatch_strategies.arrays import Matrix
from nextbatch_strategies.model.blend import Blend
from nextbatch_strategies.model.records import Importance


def importances(blend: Blend, sample: Matrix, sources: Sequence[str]) -> tuple[Importance, ...]:
    names = list(dict.fromkeys(sources))
    rows = sample[: np.clip(20_000 // len(names), 32, 512)]
    before = blend.predict(rows)[0]
    effects = np.array(
        [
            np.mean((blend.predict(np.where(swap, np.roll(rows, 1, 0), rows))[0] - before) ** 2)
            for swap in (np.array(sources) == name for name in names)
        ]
    )
    shares = effects / (effects.sum() or 1.0)
    return tuple(Importance(names[j], float(shares[j])) for j in np.argsort(-shares, kind="stable"))
