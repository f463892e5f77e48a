"""Clocks, inputs, and the table's rows."""

import os
import resource
import statistics
import subprocess
import time
import timeit
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from matplotlib import cbook


class Cost(NamedTuple):
    seconds: float
    mebibytes: float  # the process's peak so far

    def each(self, count: float) -> Cost:
        return self._replace(seconds=self.seconds / count)


def warm(call: Callable[[], object], repeats: int = 15) -> Cost:
    """Returns the median of calls after the first."""
    seconds = statistics.median(timeit.repeat(call, number=1, repeat=repeats + 1)[1:])
    return Cost(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)


def process(*command: object) -> Cost:
    start, nowhere = time.perf_counter(), subprocess.DEVNULL
    child = subprocess.Popen(list(map(str, command)), stdout=nowhere, stderr=nowhere)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, child.args)
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)


def _shown(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def row(work: str, ours: Cost, baseline: str = "", theirs: float | None = None) -> None:
    against = [_shown(theirs), f"{theirs / ours.seconds:.2f}"] if theirs else ["", ""]
    baseline += "" if theirs or not baseline else ": left out, since it cannot be imported"
    cells = work, _shown(ours.seconds), baseline, *against, f"{ours.mebibytes:.0f} MiB"
    print("|", " | ".join(cells), "|", flush=True)


def portrait(width: int, height: int) -> np.ndarray:
    """Returns Grace Hopper's portrait at a size. Her face is a third of the shorter side."""
    path = cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)
    side, square = min(width, height), np.asarray(cv2.imread(path, cv2.IMREAD_COLOR_RGB))[:512]
    margins = [((length - side) // 2, (length - side + 1) // 2) for length in (height, width)]
    square = cv2.resize(square, (side, side), interpolation=cv2.INTER_CUBIC)
    return np.pad(square, [*margins, (0, 0)], "edge")
