"""Times calls that run on one thread."""

import time
import timeit
from collections.abc import Callable, Mapping

import numpy as np


def best_times(calls: Mapping[str, Callable[[], object]]) -> dict[str, float]:
    """The least processor time that each call takes, in seconds, over interleaved rounds."""
    timers = [timeit.Timer(call, timer=time.thread_time) for call in calls.values()]
    counts = [int(0.002 / min(timer.repeat(2, 1))) + 1 for timer in timers]
    rounds = [list(map(timeit.Timer.timeit, timers, counts)) for _ in range(20)]
    return dict(zip(calls, (np.min(rounds, axis=0) / counts).tolist(), strict=True))
