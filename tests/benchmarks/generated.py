"""Networks that bnet was not tuned on. In each family, ten times the size is about ten times the work."""

import numpy as np

import bnet


def _network(parents, states=2, zeros=0.0):
    rng = np.random.default_rng(0)
    builder = bnet.Builder(f"generated {len(parents)}")
    labels = [f"s{i}" for i in range(states)]
    for v, its_parents in enumerate(parents):
        table = rng.random([states] * (len(its_parents) + 1)) + 0.05
        table *= (rng.random(table.shape) >= zeros) | (table == table.max(axis=-1, keepdims=True))
        builder.add(f"v{v}", labels, [f"v{p}" for p in its_parents], table=table, normalize=True)
    return builder.build()


def _banded(n, reach):
    rng = np.random.default_rng(1)
    return [sorted({max(0, v - back) for back in rng.integers(1, reach + 1, 2)} - {v}) for v in range(n)]


def chain(n):
    return _network([[v - 1] * (v > 0) for v in range(n)], states=3)


def grid(n, width=8):
    return _network([[v - 1] * (v % width > 0) + [v - width] * (v >= width) for v in range(n)])


def star(n):
    return _network([[0] * (v > 0) for v in range(n)], states=3)


def many_states(entries):
    return _network([[v - 1] * (v > 0) for v in range(10)], states=round(entries**0.5))


def many_zeros(n):
    return _network(_banded(n, 5), states=4, zeros=0.8)


def many_nodes(n):
    return _network(_banded(n, 4))


# Each family with its smaller size: the number of variables, or for many_states the entries in a table.
FAMILIES = {
    "chain": (chain, 300),
    "grid": (grid, 80),
    "star": (star, 300),
    "states": (many_states, 10_000),
    "zeros": (many_zeros, 100),
    "nodes": (many_nodes, 1000),
}
