"""The Bayesian Interchange Format, as bnlearn and pgmpy write it."""

from __future__ import annotations

import re
from itertools import product

import numpy as np

from bnet.errors import ModelError, ParseError
from bnet.model import tables
from bnet.model.dag import Dag
from bnet.model.factor import Factor, shape_of
from bnet.model.variable import Variable

_BLOCK = re.compile(
    r"\s*(?:network\s+([^{]*)\{[^}]*\}"
    r"|variable\s+([^\s{]+)\s*\{\s*type\s+discrete\s*\[\s*\d+\s*\]\s*\{([^}]*)\}\s*;\s*\}"
    r"|probability\s*\(([^)]*)\)\s*\{([^}]*)\})"
)
_ROW = re.compile(r"(?:\(([^)]*)\)|table)([^;]*);")


def read(text: str, normalize: bool) -> Dag:
    """Parse BIF text."""
    name, variables, cpts, position = "", {}, {}, 0
    while block := _BLOCK.match(text, position):
        position = block.end()
        if block[1]:
            name = block[1].strip()
        elif block[2]:
            variables[block[2]] = Variable(block[2], [state.strip() for state in block[3].split(",")])
        else:
            child, *parents = block[4].replace("|", " ").replace(",", " ").split()
            cpts[child] = _table([variables[name] for name in (*parents, child)], block[5], normalize)
    if text[position:].strip():
        raise ParseError(
            "expected a network, variable or probability block", line=text.count("\n", 0, position) + 1
        )
    return Dag([cpts[variable] for variable in variables], name)


def _table(family: list[Variable], body: str, normalize: bool) -> Factor:
    array = np.full(shape_of(family), np.nan)
    for label, numbers in _ROW.findall(body):
        row = tuple(map(Variable.index, family, label.split(","))) if label else ()
        array[row] = numbers.split(",")
    return tables.checked(family, array, normalize)


def write(dag: Dag) -> str:
    """Return BIF text for a network whose names and states are plain words."""
    if dag.factors:
        raise ModelError("BIF cannot hold stored factors; save as JSON")
    lines = [f"network {dag.name or 'unknown'} {{", "}"]
    for name, variable in dag.variables.items():
        if not all(re.fullmatch(r"[^\s,;|(){}]+", str(word)) for word in (name, *variable.states)):
            raise ModelError(f"BIF cannot hold the name or states of {name!r}; save as JSON")
        states = ", ".join(map(str, variable.states))
        lines += [f"variable {name} {{", f"  type discrete [ {len(variable)} ] {{ {states} }};", "}"]
    for name, cpt in dag.cpts.items():
        *parents, child = cpt.variables
        lines.append(f"probability ( {name}{' | ' if parents else ''}{', '.join(cpt.names[:-1])} ) {{")
        for label, row in zip(
            product(*(p.states for p in parents)), cpt.array.reshape(-1, len(child)).tolist()
        ):
            head = f"({', '.join(map(str, label))})" if parents else "table"
            lines.append(f"  {head} {', '.join(map(repr, row))};")
        lines.append("}")
    return "\n".join(lines) + "\n"
