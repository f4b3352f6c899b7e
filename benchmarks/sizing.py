"""The memory that Redis needs for a pool and its labels, and the cost of backing it up."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.reading import write_pool
from nextbatch import Client
from nextbatch.stack.stack import Stack

_LABELS = 50_000
_MB = 1e6


def used(stack: Stack) -> int:
    time.sleep(2)  # Redis frees deleted keys in the background.
    return int(stack.store.redis.info("memory")["used_memory"])


def measure(stack: Stack, verb: str, file: Path) -> None:
    command = [sys.executable, "-m", "nextbatch", verb, str(file), "--data-dir", str(stack.folder)]
    started, peak = time.monotonic(), 0
    with subprocess.Popen(command) as child:
        process = psutil.Process(child.pid)
        while child.poll() is None:  # The system's own peak would count this parent's memory.
            peak, seconds = max(peak, process.memory_info().rss), sum(process.cpu_times()[:2])
            time.sleep(0.02)
    if child.returncode:
        sys.exit(child.returncode)
    print(
        f"{verb}: {time.monotonic() - started:.0f} s, {seconds:.0f} CPU s, peak {peak / _MB:.0f} "
        f"MB, file {file.stat().st_size / _MB:.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=100)
    given = parser.parse_args()
    private = {"NEXTBATCH_REDIS_URL": ""}
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder), environment=private) as stack:
        source, file = Path(folder, "pool.csv"), Path(folder, "backup.zip")
        write_pool(source, given.rows, given.columns)
        client, empty = Client(stack.url, stack.token), used(stack)
        pool = client.upload(source, id_column="name", target="y")
        loaded, peak = used(stack), stack.store.redis.info("memory")["used_memory_peak"]
        ids = sum(
            stack.store.redis.memory_usage(name, samples=1000)
            for name in stack.store.redis.scan_iter(f"*{pool.id}:i[dn]*")
        )
        print(
            f"{given.rows:,} x {given.columns}, from {source.stat().st_size / _MB:.0f} MB of CSV: "
            f"{(loaded - empty) / _MB:.0f} MB in Redis, peak {peak / _MB:.0f} MB; "
            f"{(loaded - empty - ids) / (given.rows * given.columns):.1f} MB per million cells, "
            f"and {ids / given.rows:.0f} bytes per id"
        )
        count = min(_LABELS, given.rows)
        pool.tell({index: index / 7 for index in range(count)})
        for reply in stack.store.redis.scan_iter("*:reply:*"):  # They are kept for a day only.
            stack.store.redis.delete(reply)
        print(f"{(used(stack) - loaded) / count:.0f} bytes per label")
        measure(stack, "backup", file)
        pool.delete()
        measure(stack, "restore", file)
        print(f"{pool.status().rows:,} rows are back. Load average {os.getloadavg()[0]:.1f}.")


if __name__ == "__main__":
    main()
