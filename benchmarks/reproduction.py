"""What the reproductions share: their arguments, their resumable runs and their tables."""

import argparse
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tabulate import tabulate

from benchmarks.datasets import load
from nextbatch.simulation.results import Simulation
from nextbatch.simulation.running import run_simulation
from nextbatch_strategies.simulation.planning import Dataset
from nextbatch_strategies.simulation.records import Protocol

RUNS = Path(".runs/reproductions")


def parser(description: str | None, repeats: int) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument("data", type=Path, help="the folder of data sets")
    result.add_argument("--repeats", type=int, default=repeats)
    result.add_argument("--processes", type=int, help="by default one for each core")
    return result


@dataclass(frozen=True)
class Bench:
    data: Path
    processes: int | None

    def load(self, name: str) -> Dataset:
        return load(self.data, name)

    def run(self, datasets: Sequence[Dataset], protocol: Protocol, report: str = "") -> Simulation:
        """Stops at a failed trial, as a table over the rest would mislead."""
        simulation = run_simulation(
            datasets, protocol, processes=self.processes, checkpoint=RUNS / "trials", progress=False
        )
        for outcome in simulation.outcomes:
            if outcome.error is not None:
                raise SystemExit(f"{outcome.trial} failed: {outcome.error}")
        if report:
            simulation.save(RUNS / f"{report}.html")
        return simulation


def show(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = tabulate(rows, headings, tablefmt="github", disable_numparse=True)
    print(f"\n{title}\n\n{table}", flush=True)
