"""Check that a million queries leave memory flat, though most of them have a new pattern of evidence."""

import argparse
import mmap
import sys
import time
from pathlib import Path

import bnet
from bnet import catalog
from bnet.errors import size_text
from tests.benchmarks.cases import Workload

STAGES = 10
SETTLING_STAGES = 3  # in which bounded caches fill, and kernels load
MOST_GROWTH = 1.05


def resident_bytes():
    """Return the memory in use now; the peak, set while compiling, would hide a slow leak."""
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def ask(work, count, stage):
    net, names, rng = work.net, work.names, work.rng("endurance", stage)
    codes = work.draws(1000, stage)
    for i in range(count):
        target, *seen = [names[v] for v in rng.permutation(len(names))[: rng.integers(1, 7)]]
        given = work.evidence(codes, seen, i % 1000)
        match i % 50:
            case 0:
                net.marginals(given)
            case 1:
                net.mpe(given)
            case 2:  # text, and weights that never come again
                weights = 0.1 + rng.random(len(net.variables[target]))
                text = [f"{name!r} = {state!r}" for name, state in given.items()]
                net.query(target, [*text, bnet.likelihood(target, weights)])
            case _:
                net.query(target, given)


def main():
    parser = argparse.ArgumentParser("python -m tests.benchmarks.endurance", description=__doc__)
    parser.add_argument("--network", choices=catalog.BENCHMARKS, default="alarm", metavar="NAME")
    parser.add_argument("--queries", type=int, default=1_000_000)
    arguments = parser.parse_args()
    work = Workload(bnet.example(arguments.network), catalog.path_of(arguments.network))
    count, sizes = arguments.queries // STAGES, []
    for stage in range(1, STAGES + 1):
        start = time.perf_counter()
        ask(work, count, stage)
        sizes.append(resident_bytes())
        seconds = time.perf_counter() - start
        print(f"{stage * count:>10,} queries {seconds:6.1f} s  {size_text(sizes[-1])}", flush=True)
    growth = sizes[-1] / sizes[SETTLING_STAGES - 1]
    print(f"memory grew {growth - 1:.1%} after the first {SETTLING_STAGES * count:,} queries")
    sys.exit(growth > MOST_GROWTH)


if __name__ == "__main__":
    main()
