"""Tables of cases for the tests, and what enumerating every assignment says about them."""

import numpy as np
import pandas as pd

from tests.support import full_joint


def drawn(rng, net, n, blanks=0.0, names=None):
    """Draw rows from the full joint, as a frame of Python objects with None for a blank."""
    joint = full_joint(net)
    codes = np.unravel_index(rng.choice(joint.size, n, p=joint.ravel() / joint.sum()), joint.shape)
    columns = {}
    for (name, variable), its_codes in zip(net.variables.items(), codes):
        columns[name] = np.array(variable.states, dtype=object)[its_codes]
        columns[name][rng.random(n) < blanks] = None
    return pd.DataFrame(columns, dtype=object)[list(net.variables if names is None else names)]


def agreeing(net, row):
    """The full joint, with zero for each assignment that disagrees with a row."""
    joint = full_joint(net)
    for axis, (name, variable) in enumerate(net.variables.items()):
        if row.get(name) is not None:
            mask = np.array([state == row[name] for state in variable.states])
            joint = joint * mask.reshape([-1] + [1] * (joint.ndim - axis - 1))
    return joint


def some_names(rng, net):
    return rng.permutation(list(net.variables))[: rng.integers(1, len(net.variables) + 1)].tolist()


def same_tables(first, second, atol=1e-12):
    assert list(first.variables.values()) == list(second.variables.values())
    for name in first.variables:
        np.testing.assert_allclose(first.cpt(name).array, second.cpt(name).array, rtol=0, atol=atol)
