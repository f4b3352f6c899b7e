"""Jose's protocol on the airfoil data, with every batch asked of a running service.

    python -m benchmarks.through_service DATA_FOLDER

Half of the rows are uploaded without their target, and the other half is the test set.
"""

import argparse
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

import nextbatch
from nextbatch.stack.stack import Stack

BATCHES = (15, 5, 20, 20, 20, 20)
STRATEGIES: dict[str, dict[str, Any]] = {
    "auto": {},
    "rt-al": {"init": "irdm", "leaf": "representativity"},
    "random": {},
}


def run(client: nextbatch.Client, data: pd.DataFrame, strategy: str, seed: int) -> float:
    known = data.sample(frac=0.5, random_state=seed)
    test = data.drop(known.index)
    pool = client.upload(known.iloc[:, :-1].to_csv(index=False).encode())
    for number, size in enumerate(BATCHES):
        batch = pool.ask(size, strategy, 100 * seed + number, **STRATEGIES[strategy])
        pool.tell({index: known.iat[index, -1] for index in batch.indices})
    labels = {row.index: row.labels["y"].value for row in pool.rows("labeled")}
    pool.delete()
    judge = RandomForestRegressor(100, min_samples_leaf=3, random_state=seed)
    judge.fit(known.iloc[list(labels), :-1], list(labels.values()))
    return float(np.sqrt(np.mean((judge.predict(test.iloc[:, :-1]) - test.iloc[:, -1]) ** 2)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds airfoil.csv")
    parser.add_argument("--runs", type=int, default=20)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", nextbatch.NextbatchWarning)
    data = pd.read_csv(arguments.folder / "airfoil.csv")
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder)) as stack:
        client = nextbatch.Client(stack.url, stack.token)
        for strategy in STRATEGIES:
            errors = pd.Series([run(client, data, strategy, n) for n in range(arguments.runs)])
            print(f"{strategy}: RMSE {errors.mean():.2f}, standard error {errors.sem():.2f}")


if __name__ == "__main__":
    main()
