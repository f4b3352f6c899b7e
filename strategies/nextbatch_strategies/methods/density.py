"""EGAL with omega 1: every row is in the candidate set, so density alone decides."""

from functools import partial

from nextbatch_strategies.methods import egal

select = partial(egal.select, omega=1.0, prune=False)
