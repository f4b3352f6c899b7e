"""Commands that back the store up and restore it. They go to Redis itself, and need no login."""

import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import click

from nextbatch.cli import options, output
from nextbatch.cli.serving import default_data_dir
from nextbatch.progress import watching
from nextbatch_core.errors import UnavailableError
from nextbatch_core.settings import Settings

if TYPE_CHECKING:
    from nextbatch_core.backup import Manifest
    from nextbatch_core.store.connection import Store

_file_argument = click.argument("file", type=click.Path(dir_okay=False, allow_dash=True))
_pool_option = click.option("--pool", help="Only this pool, by its id or name.")
_data_dir_option = click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="That of a running `nextbatch serve`. It goes before NEXTBATCH_REDIS_URL.",
)


@click.command()
@_file_argument
@_pool_option
@click.option("--overwrite", is_flag=True, help="Replace FILE if it exists.")
@_data_dir_option
@options.json_option
def backup(
    file: str, pool: str | None, overwrite: bool, data_dir: Path | None, as_json: bool
) -> None:
    """Save all pools and users to a ZIP file, while the service runs.

    With - for FILE it goes to standard output.
    """
    from nextbatch_core.backup import backup

    if file == "-" and (as_json or sys.stdout.isatty()):
        raise click.UsageError("Redirect standard output and leave out --json, or name a file.")
    store, destination = _store(data_dir), sys.stdout.buffer if file == "-" else file
    with watching("backup") as progress:
        manifest = backup(store, destination, pool, overwrite=overwrite, progress=progress)
    _report("Saved", manifest, as_json)


@click.command()
@_file_argument
@_pool_option
@_data_dir_option
@options.json_option
def restore(file: str, pool: str | None, data_dir: Path | None, as_json: bool) -> None:
    """Add a backup's pools and users, all or none.

    It refuses a pool that is there already. With - for FILE it reads standard input.
    """
    from nextbatch_core.backup import restore

    store = _store(data_dir)
    with tempfile.TemporaryFile() as piped, watching("restore") as progress:
        if file == "-":  # A ZIP file is read from its end.
            shutil.copyfileobj(sys.stdin.buffer, piped)
        manifest = restore(store, piped if file == "-" else file, pool, progress=progress)
    _report("Restored", manifest, as_json)


def _store(data_dir: Path | None) -> "Store":
    from nextbatch.stack import private_redis
    from nextbatch_core.store.connection import Store

    if data_dir is None and os.environ.get("NEXTBATCH_REDIS_URL"):
        return Store(Settings.from_environment())
    folder = (data_dir or default_data_dir()).expanduser().resolve()
    if not private_redis.is_listening(folder / "redis"):
        raise UnavailableError(
            "not_serving",
            f"No `nextbatch serve` runs a Redis in {folder}. Start it, give its --data-dir, or set "
            "NEXTBATCH_REDIS_URL.",
        )
    return Store(Settings(private_redis.url(folder / "redis")))


def _report(verb: str, manifest: "Manifest", as_json: bool) -> None:
    if as_json:
        output.print_json(manifest)
        return
    output.notify_warnings(manifest.warnings)
    rows = sum(pool.rows for pool in manifest.pools)
    output.notify(
        f"{verb} {len(manifest.pools):,} pool(s) with {rows:,} rows, and {len(manifest.users):,} "
        f"user(s). The backup dates from {manifest.created:%F %T} UTC."
    )
