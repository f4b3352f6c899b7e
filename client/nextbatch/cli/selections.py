"""Commands that ask for batches and follow jobs."""

from pathlib import Path

import click

from nextbatch.cli import options
from nextbatch.cli.models import show_model
from nextbatch.cli.output import (
    notify,
    notify_warnings,
    print_json,
    print_records,
    say,
    sheet_target,
)
from nextbatch.client import Client
from nextbatch.jobs import JOB_TYPES, Model, Selection
from nextbatch.pool import Pool
from nextbatch.saving import check_new
from nextbatch_core.records.requests import RowNames, SelectionRequest
from nextbatch_strategies.catalog import find_strategy


@click.command()
@options.pool_argument
@options.selection_options
@click.option("--target", help="The one target to serve. By default all.")
@options.row_options
@click.option("--audit", is_flag=True, help="Draw at random, to measure the model's error fairly.")
@click.option(
    "--lifetime",
    type=options.duration,
    metavar="DURATION",
    help="Free rows that are still pending after this long, as in 12h.",
)
@click.option("--wait", is_flag=True, help="Wait, and print the batch as a sheet to fill in.")
@options.output_option
@options.json_option
def ask(
    pool: Pool,
    request: SelectionRequest,
    target: str | None,
    rows: RowNames,
    audit: bool,
    lifetime: float | None,
    wait: bool,
    output: Path | None,
    as_json: bool,
) -> None:
    """Ask for a batch of rows to measure.

    Without --wait or --output it prints the selection's id, for `nextbatch wait`. --id and --index
    name the only rows to pick from.
    """
    find_strategy(request.strategy or "auto").resolve(request.options)
    check_new(output)
    selection = pool.ask(
        request.size,
        request.strategy,
        request.seed,
        budget=request.budget,
        target=target,
        focus=(request.focus.low, request.focus.high) if request.focus else None,
        among=rows if rows != RowNames() else None,
        where=request.where,
        audit=audit,
        lifetime=lifetime,
        wait=False,
        **request.options,
    )
    if wait or output:
        notify(f"Selection {selection.id}.")
        _show_batch(selection.wait(), output, as_json)
    elif as_json:
        print_json(selection)
    else:
        say(selection.id)


@click.command()
@click.argument("job")
@options.output_option
@options.json_option
@options.client_option
def wait(client: Client, job: str, output: Path | None, as_json: bool) -> None:
    """Wait for a job, and print its batch or other result."""
    check_new(output)
    done = client.job(job).wait()
    if isinstance(done, Selection):
        _show_batch(done, output, as_json)
    elif isinstance(done, Model):
        show_model(done, output, as_json)
    else:
        print_json(done)


@click.command()
@click.argument("job")
@options.json_option
@options.client_option
def cancel(client: Client, job: str, as_json: bool) -> None:
    """Stop a job that is queued or running."""
    cancelled = client.job(job).cancel()
    if as_json:
        print_json(cancelled)


@click.command()
@options.pool_argument
@click.option("--kind", type=click.Choice(list(map(str, JOB_TYPES))), default="selection")
@options.json_option
def jobs(pool: Pool, kind: str, as_json: bool) -> None:
    """List a pool's selections, or its jobs of another kind."""
    names = ["id", "created", "user", "status", "progress", "queue"]
    asked = ["strategy", "size"] if kind == "selection" else []
    print_records(pool.jobs(kind), names + asked, as_json)


def _show_batch(selection: Selection, output: Path | None, as_json: bool) -> None:
    notify_warnings(selection.warnings)
    if output or not as_json:
        selection.export(*sheet_target(output))
    if as_json:
        print_json(selection)
