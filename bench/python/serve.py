"""The loop by which the benchmark drives a peer that stays warm between jobs."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path

Job = Callable[[str, str], None]


def serve(jobs: Mapping[str, Job]) -> None:
    """Run each input line of JOB, IN and OUT, split by tabs, and answer "done"."""
    for line in sys.stdin:
        name, source, target = line.rstrip("\n").split("\t")
        jobs[name](source, target)
        print("done", flush=True)


def write_passes(target: str, count_at_least: Callable[[int], int]) -> None:
    """Write the answer of the five passes, given the function that makes one."""
    Path(target).mkdir()
    lines = [f"{least}\t{count_at_least(least)}\n" for least in (0, 18, 20, 25, 30)]
    Path(target, "part-0").write_text("".join(lines))
