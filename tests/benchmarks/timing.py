"""Timing calls within a budget, and keeping a fingerprint of each answer."""

import math
import signal
import statistics
import time
from contextlib import contextmanager
from functools import cache

import numpy as np

BUDGET_SECONDS = 0.3  # calls go on until they have taken this long, and there are three
SLOW_SECONDS = 2  # past this, two will do; past twice this, one
FRAME_SECONDS = 0.5
MOST_FINGERPRINTS = 101


def fingerprint(arrays):
    """Reduce an answer to one number, which an error in any entry moves by about as much."""
    flat = np.concatenate([np.ravel(array) for array in arrays])
    return float(flat @ _weights(len(flat)))


@cache
def _weights(count):
    rng = np.random.default_rng(0)
    return rng.uniform(0.5, 1.5, count) * rng.choice([-1, 1], count)


class Stopwatch:
    """Collects one cell's times, in a process of its own: a call that passes ``limit`` ends the process.

    ``rival`` holds the times of the same library's best variant so far; one that is clearly slower stops.
    """

    def __init__(self, limit, rival=()):
        self.limit = limit
        self.rival = rival
        self.seconds = []
        self.fingerprints = []
        self.notes = {}

    @contextmanager
    def limited(self, seconds=None):
        signal.setitimer(signal.ITIMER_REAL, seconds or self.limit)  # unhandled, so it stops native code too
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    def timed(self, call, *arguments):
        with self.limited():
            start = time.perf_counter()
            answer = call(*arguments)
            return time.perf_counter() - start, answer

    def keep(self, arrays):
        if len(self.fingerprints) < MOST_FINGERPRINTS:
            self.fingerprints.append(fingerprint(arrays))

    def repeat(self, call, cases, read=lambda answer: answer):
        """Time ``call`` on cases until the budget is spent. Neither making a case nor ``read`` is timed."""
        start = time.perf_counter()
        for case in cases:
            seconds, answer = self.timed(call, case)
            self.seconds.append(seconds)
            if read and len(self.fingerprints) < MOST_FINGERPRINTS:
                self.keep(read(answer))
            del answer  # or two would count towards the peak memory
            budget = {1: 2 * SLOW_SECONDS, 2: SLOW_SECONDS}.get(len(self.seconds), BUDGET_SECONDS)
            if time.perf_counter() - start > budget or self._beaten():
                break

    def each(self, call, cases):
        """Time every case: they differ in cost, so medians compare only over the same ones."""
        for case in cases:
            try:
                seconds, answer = self.timed(call, case)
                self.keep(answer)
            except MemoryError:
                seconds = math.inf
                self.fingerprints.append(None)
            self.seconds.append(seconds)
            if self._beaten():
                break

    def per_row(self, call, make, rows, most_rows):
        """Time ``call(make(rows, batch))`` on enough rows to outweigh a call's fixed cost, up to the most."""
        quickest = math.inf
        while rows < most_rows:
            seconds, _ = self.timed(call, make(rows, rows + 10))
            if seconds > FRAME_SECONDS:  # perhaps only because this call compiled
                seconds, _ = self.timed(call, make(rows, rows + 11))
            quickest = min(quickest, seconds)
            wanted = min(max(FRAME_SECONDS, 10 * quickest), SLOW_SECONDS)
            if seconds > wanted / 2:
                break
            rows = min(most_rows, int(rows * wanted / seconds))
        self.repeat(call, (make(rows, batch) for batch in range(1, 8)), read=None)
        self.divide(rows)

    def divide(self, rows):
        self.seconds = [seconds / rows for seconds in self.seconds]
        self.notes["rows"] = rows

    def _beaten(self):
        count = len(self.seconds)
        if not self.rival or (count < 9 and sum(self.seconds) < BUDGET_SECONDS):
            return False
        self.notes["beaten"] = statistics.median(self.seconds) > 1.2 * statistics.median(self.rival[:count])
        return self.notes["beaten"]
