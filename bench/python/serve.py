"""The loop by which the benchmark drives a peer that stays warm between jobs."""

import sys
from collections.abc import Callable, Mapping

Job = Callable[[str, str], None]


def serve(jobs: Mapping[str, Job]) -> None:
    """Run each input line of JOB, IN and OUT, split by tabs, and answer "done"."""
    for line in sys.stdin:
        name, source, target = line.rstrip("\n").split("\t")
        jobs[name](source, target)
        print("done", flush=True)
