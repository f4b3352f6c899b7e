"""Settings and figures from Jose et al. (2023), "Regression tree-based active learning"."""

from collections.abc import Iterable
from typing import Any

from nextbatch_strategies.simulation.protocols import Entry, build_protocol
from nextbatch_strategies.simulation.records import Protocol

SUPERCONDUCTIVITY = "superconductivity"
DATASETS = ("airfoil", "yacht", "diabetes", "boston", "orange", SUPERCONDUCTIVITY)

# The authors chose each set's start with hindsight, and the leaf rule follows from it.
STARTS = dict(zip(DATASETS, ("irdm", "random", "gsx", "gsx", "gsx", "random"), strict=True))
LEAVES = {"random": "random", "gsx": "diversity", "irdm": "representativity"}

# Table 1: mean RMSE over 200 runs, in the order of DATASETS.
RMSE = {
    "random": (4.51, 2.04, 59.10, 4.48, 10.97, 19.61),
    "gsx": (4.44, 2.04, 59.04, 4.27, 10.59, 26.89),
    "irdm": (4.33, 2.11, 58.75, 4.28, 10.64, 20.49),
    "cube": (4.52, 2.00, 59.55, 4.49, 11.00, 19.73),
    "graph": (4.70, 2.09, 58.83, 4.38, 10.57, 19.45),
    "gsy": (4.71, 1.80, 59.40, 4.40, 10.84, 24.53),
    "qbc": (4.69, 1.52, 59.35, 4.13, 10.75, 19.50),
    "emcm": (5.93, 1.56, 59.01, 4.51, 10.75, 22.10),
    "mondrian": (4.51, 1.94, 59.34, 4.49, 10.83, 20.26),
    "lcmd": (4.31, 2.00, 59.24, 4.28, 10.70, 20.63),
    "rt-al": (4.30, 1.53, 58.98, 4.18, 10.36, 19.18),
}

# Table 2: the runs, out of 200, in which RT-AL had the lower error.
RUNS = 200
WINS = {
    "random": (151, 193, 115, 163, 167, 128),
    "gsx": (138, 186, 112, 125, 152, 200),
    "irdm": (102, 187, 107, 131, 154, 169),
    "cube": (157, 189, 124, 172, 172, 131),
    "graph": (190, 192, 111, 149, 137, 123),
    "gsy": (171, 170, 118, 151, 141, 197),
    "qbc": (182, 93, 120, 80, 165, 115),
    "emcm": (200, 139, 108, 160, 164, 191),
    "mondrian": (154, 179, 116, 171, 180, 154),
    "lcmd": (109, 190, 122, 134, 160, 167),
}

# Table 3: mean RMSE from a random start, on the sets whose start in Table 1 is not random.
SMART_DATASETS = ("airfoil", "diabetes", "boston", "orange")
RANDOM_START_RMSE = {
    "graph": (5.16, 58.77, 4.40, 10.77),
    "qbc": (4.75, 59.28, 4.17, 10.94),
    "mondrian": (4.51, 59.55, 4.52, 10.96),
    "rt-al": (4.48, 59.41, 4.40, 10.87),
}

# Table 4: seconds to pick all the labels, on the authors' hardware.
SECONDS = {
    "random": (0.433, 0.271, 0.314, 0.404, 2.325, 2.696),
    "gsx": (2.127, 0.442, 0.849, 1.020, 2.485, 37.316),
    "irdm": (16.148, 4.544, 6.598, 7.519, 9.320, 75.755),
    "cube": (0.335, 0.321, 0.406, 0.268, 2.400, 30.591),
    "graph": (1182.630, 24.445, 67.298, 101.090, 18.003, 66171.045),
    "gsy": (4.410, 0.935, 1.513, 1.781, 2.530, 167.867),
    "qbc": (47.370, 7.920, 12.335, 16.211, 7.851, 148.480),
    "emcm": (2681.392, 386.255, 648.438, 778.196, 224.986, 4074.811),
    "mondrian": (0.385, 0.273, 0.283, 0.376, 1.714, 3.133),
    "lcmd": (2.019, 1.340, 1.703, 2.193, 3.346, 79.920),
    "rt-al": (45.342, 0.258, 0.534, 0.742, 2.924, 4.531),
}


def published_protocol(
    dataset: str, methods: Iterable[str], repeats: int, init: str | None = None, **changes: Any
) -> Protocol:
    """Table 1's protocol on one set, judged at the budget alone."""
    init = init or STARTS[dataset]
    large = dataset == SUPERCONDUCTIVITY
    options: dict[str, dict[str, object]] = {
        "rt-al": {"leaf": LEAVES[init]},
        "emcm": {"trees": 25} if large else {},
    }
    entries: list[Entry] = [(method, options.get(method, {})) for method in methods]
    settings: dict[str, Any] = {
        "budget": 60 if dataset == "orange" else 100,
        "test_share": 0.75 if large else 0.5,
        "judged_at": [],
        **changes,
    }
    return build_protocol("jose", entries, repeats=repeats, init=init, **settings)
