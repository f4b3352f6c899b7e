"""Run a simulation's trials on this machine's cores."""

import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import joblib
from platformdirs import user_cache_path
from threadpoolctl import threadpool_limits

from nextbatch.progress import progress_bar
from nextbatch.simulation.checkpoints import Checkpoint
from nextbatch.simulation.results import Simulation
from nextbatch_strategies.simulation.judges import Regressor
from nextbatch_strategies.simulation.planning import Dataset, list_trials, make_plan
from nextbatch_strategies.simulation.records import Outcome, Protocol, Trial
from nextbatch_strategies.simulation.summary import summarise
from nextbatch_strategies.simulation.trials import run_trial


def run_simulation(
    datasets: Sequence[Dataset],
    protocol: Protocol,
    *,
    judge: Regressor = None,
    processes: int | None = None,
    checkpoint: Path | None = None,
    progress: bool = True,
) -> Simulation:
    """Finished trials stay in the `checkpoint` folder, or in the user's cache until the end."""
    plans = [make_plan(dataset, protocol) for dataset in datasets]
    trials = [trial for plan in plans for trial in list_trials(plan, protocol)]
    folder = checkpoint or user_cache_path("nextbatch") / "simulations"
    saved = Checkpoint(folder, datasets, protocol, judge)
    outcomes = {outcome.trial: outcome for outcome in saved.open()}
    waiting = [trial for trial in trials if trial not in outcomes]
    if progress and len(waiting) < len(trials):
        print(f"Resuming, with {len(waiting)} of {len(trials)} trials to go.", file=sys.stderr)
    done = len(trials) - len(waiting)
    with progress_bar("Simulating", len(trials), progress, initial=done, unit="trial") as bar:
        for outcome in _run(datasets, protocol, waiting, judge, processes or joblib.cpu_count()):
            saved.add(outcome)
            outcomes[outcome.trial] = outcome
            bar.update()
            done += 1
            # A batch job's log gets no bar, but a line at each tenth of the way.
            if progress and bar.disable and done * 10 % len(trials) < 10:
                print(f"Simulating: {done}/{len(trials)} trials", file=sys.stderr)
    ordered = tuple(outcomes[trial] for trial in trials)
    simulation = Simulation(summarise(protocol, plans, ordered), ordered)
    if checkpoint is None:
        saved.remove()
    return simulation


def _run(
    datasets: Sequence[Dataset],
    protocol: Protocol,
    trials: Sequence[Trial],
    judge: Regressor,
    processes: int,
) -> Iterator[Outcome]:
    """One thread a trial: more would fight over the cores, and could change the rounding."""
    by_name = {dataset.name: dataset for dataset in datasets}
    task = joblib.delayed(run_trial)
    tasks = (task(by_name[trial.dataset], protocol, trial, judge=judge) for trial in trials)
    processes = max(1, min(processes, len(trials)))
    with (
        threadpool_limits(1),
        joblib.parallel_config("loky", inner_max_num_threads=1),
        warnings.catch_warnings(),
    ):
        # After Ctrl-C, joblib would advise the user on the tasks that were cut short.
        warnings.filterwarnings("ignore", r"\d+ tasks ", UserWarning, "joblib")
        yield from joblib.Parallel(processes, return_as="generator_unordered", batch_size=1)(tasks)
