"""A whole campaign against the real service, beside one that picks at random.

The simulator is the borehole model: the flow of water, in cubic metres a year, through a shaft
drilled between two aquifers (Harper and Gupta 1983).
"""

import math
import signal
import sys
import tempfile
from pathlib import Path
from statistics import fmean

import nextbatch
from nextbatch.stack.stack import Stack

RANGES = [
    "radius=0.05:0.15",
    "reach=100:50000",
    "upper_transmissivity=63070:115600",
    "upper_head=990:1110",
    "lower_transmissivity=63.1:116",
    "lower_head=700:820",
    "length=1120:1680",
    "conductivity=9855:12045",
]
CANDIDATES, ROUNDS, BATCH = 2048, 6, 10


def borehole(row: dict[str, float]) -> float:
    spread = math.log(row["reach"] / row["radius"])
    upper = row["upper_transmissivity"]
    shaft = 2 * row["length"] * upper / (spread * row["radius"] ** 2 * row["conductivity"])
    resistance = spread * (1 + shaft + upper / row["lower_transmissivity"])
    return 2 * math.pi * upper * (row["upper_head"] - row["lower_head"]) / resistance


def run_round(pool: nextbatch.Pool, strategy: str, seed: int) -> None:
    batch = pool.ask(BATCH, strategy, seed)
    pool.tell({row.id: borehole(row.values) for row in batch.rows()})


def true_error(pool: nextbatch.Pool, flows: list[float]) -> float:
    """A real campaign cannot know this, and goes by the model's own estimate."""
    predicted = (row.targets["flow"].predicted for row in pool.model().rows())
    return math.sqrt(fmean((a - b) ** 2 for a, b in zip(predicted, flows, strict=True)))


def compare(client: nextbatch.Client) -> None:
    pools = {
        strategy: client.generate(RANGES, rows=CANDIDATES, target="flow", name=strategy)
        for strategy in ("auto", "random")
    }
    flows = [borehole(row.values) for row in pools["auto"].rows()]
    print(f"\nError (RMSE) of the predicted flow over {CANDIDATES:,} boreholes, in one campaign:\n")
    print("round  labels    auto  random")
    for number in range(1, ROUNDS + 1):
        for strategy, pool in pools.items():
            run_round(pool, strategy, seed=number)
        errors = "".join(f"{true_error(pool, flows):8.2f}" for pool in pools.values())
        print(f"{number:5}{number * BATCH:8}{errors}", flush=True)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    print("Starting Redis, the API and two workers...", flush=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        Stack(Path(folder), environment={"NEXTBATCH_REDIS_URL": ""}) as stack,
        nextbatch.Client(stack.url, stack.token) as client,
    ):
        compare(client)
    print("\nAll stopped. For a campaign of your own, run: .venv/bin/nextbatch serve")
