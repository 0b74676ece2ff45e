"""UAI for pgmpy, which follows the format's order of tables only under the MARKOV header."""

from __future__ import annotations

import numpy as np

from bnet.formats import uai
from bnet.model.dag import Dag

read = uai.read


def write(dag: Dag) -> str:
    """Return UAI text with the child last in each scope, and no exponents, which pgmpy cannot parse."""
    return uai.write(dag, "MARKOV", lambda number: np.format_float_positional(number, trim="0"))
