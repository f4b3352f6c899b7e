"""`nextbatch simulate`: which strategy would have saved the most labels on past data."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from nextbatch.cli.options import reading_options
from nextbatch_core.tables.records import Layout, Roles
from nextbatch_strategies.errors import InvalidInputError
from nextbatch_strategies.simulation.presets import PRESETS
from nextbatch_strategies.simulation.protocols import INITS, JUDGES, build_protocol

Command = TypeVar("Command", bound=Callable[..., Any])


def _amount(text: str) -> float:
    try:
        amount = float(text.removesuffix("%"))
    except ValueError:
        raise ValueError(f"{text!r} is neither a count, like 20, nor a share, like 5%.") from None
    if not text.endswith("%"):
        return amount
    if amount >= 100:
        raise ValueError("A share must be below 100%.")
    return amount / 100


_PROTOCOL_OPTIONS = (
    click.option(
        "--strategy",
        "--strategies",
        "strategies",
        multiple=True,
        metavar="NAME[:OPTION=VALUE]",
        help="What to compare with random. Repeat it, or list several: auto,rt-al:leaf=diversity.",
    ),
    click.option(
        "--preset",
        type=click.Choice(list(PRESETS)),
        default="default",
        help="The protocol that the options below change: ours, or a paper's.",
    ),
    click.option("--start", type=_amount, metavar="N|N%", help="Labels in hand at the start."),
    click.option("--batch-size", type=_amount, metavar="N|N%", help="Labels bought in a round."),
    click.option("--budget", type=_amount, metavar="N|N%", help="Labels in all, with the start."),
    click.option("--repeats", type=int, help="Random splits of the rows. More lower the noise."),
    click.option("--test-share", type=_amount, metavar="N%", help="Rows held out for scoring."),
    click.option("--judge", type=click.Choice(JUDGES), help="The model fitted to the chosen rows."),
    click.option("--init", type=click.Choice(INITS), help="What picks the start."),
    click.option("--pool-rows", type=int, help="The most rows to pick from."),
    click.option("--seed", type=int, default=0, help="Decides the splits, starts and picks."),
)


def protocol_options(command: Command) -> Command:
    """Add the options whose names are the parameters of `build_protocol`."""
    for option in reversed(_PROTOCOL_OPTIONS):
        command = option(command)
    return command


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@protocol_options
@click.option("--report", type=click.Path(path_type=Path), help="Write the HTML report here.")
@click.option(
    "--output",
    "-o",
    "outputs",
    multiple=True,
    type=click.Path(path_type=Path),
    help="Also write a .csv, .json or .html file.",
)
@click.option("--csv", "as_csv", is_flag=True, help="Print the table as CSV.")
@click.option("--json", "as_json", is_flag=True, help="Print every figure as JSON.")
@click.option("--jobs", type=click.IntRange(min=1), help="Processes. One for each core if unset.")
@click.option(
    "--checkpoint",
    type=click.Path(path_type=Path),
    help="Keep finished trials in this folder, for later runs to reuse.",
)
@reading_options
def simulate(
    files: tuple[Path, ...],
    report: Path | None,
    outputs: tuple[Path, ...],
    as_csv: bool,
    as_json: bool,
    jobs: int | None,
    checkpoint: Path | None,
    layout: Layout,
    roles: Roles,
    **settings: Any,
) -> None:
    """Replay strategies on labeled FILES, and compare them.

    Without --target, the last column is the target. After an interruption, the same command
    resumes.
    """
    if as_csv and as_json:
        raise click.UsageError("Give --csv or --json, not both. --output writes further forms.")
    protocol = build_protocol(**settings)

    from nextbatch.simulation.datasets import load_datasets
    from nextbatch.simulation.results import output_suffix
    from nextbatch.simulation.running import run_simulation

    for path in outputs:
        output_suffix(path)
    for path in filter(None, (report, *outputs)):
        _check_output(path, files)
    datasets = load_datasets(files, None, layout, roles, _notify)
    simulation = run_simulation(datasets, protocol, jobs=jobs, checkpoint=checkpoint)
    if as_csv:
        click.echo(simulation.to_csv(), nl=False)
    else:
        click.echo(simulation.to_json() if as_json else simulation)
    if report:
        report.write_text(simulation.to_html(), encoding="utf-8")
        _notify(f"The report is in {report}.")
    for path in outputs:
        simulation.save(path)
    if all(outcome.error is not None for outcome in simulation.outcomes):
        raise InvalidInputError(
            "simulation_failed", f"Every trial failed: {simulation.outcomes[0].error}"
        )


def _check_output(path: Path, files: tuple[Path, ...]) -> None:
    """Refuse now what would otherwise go wrong after all the work."""
    if path.exists() and any(file.exists() and path.samefile(file) for file in files):
        problem = "holds the labeled data, and would be overwritten"
    elif path.is_dir():
        problem = "is a folder"
    elif not path.parent.is_dir():
        problem = "is in a folder that does not exist"
    elif not os.access(path if path.exists() else path.parent, os.W_OK):
        problem = "cannot be written"
    else:
        return
    raise InvalidInputError("invalid_output", f"{path} {problem}. Name another file.")


def _notify(notice: str) -> None:
    click.echo(notice, err=True)
