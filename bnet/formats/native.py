"""bnet's own JSON format."""

from __future__ import annotations

import json
from typing import Any

import numpy as np

from bnet.errors import ParseError
from bnet.model.builder import DagBuilder
from bnet.model.dag import Dag
from bnet.model.densities import NamedDensity

VERSION = 1


def read(text: str, normalize: bool) -> Dag:
    """Parse a JSON network."""
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise ParseError(error.msg, line=error.lineno) from None
    if document.get("bnet") != VERSION:
        raise ParseError(f'expected "bnet": {VERSION}')
    builder = DagBuilder(document.get("name", ""))
    for name, node in document["variables"].items():
        states, density = node["states"], node.get("density")
        if isinstance(states, dict):
            states = np.linspace(states["start"], states["stop"], states["count"])
        builder.add(
            name,
            states,
            node.get("parents", ()),
            table=node.get("table"),
            density=density and NamedDensity(*density.popitem()),
            normalize=normalize,
            description=node.get("description", ""),
        )
    for name, factor in document.get("factors", {}).items():
        builder.add_factor(name, factor)
    return builder._dag()


def write(dag: Dag) -> str:
    """Return a network as JSON."""
    variables: dict[str, Any] = {
        name: {"states": cpt.variables[-1].states, "parents": cpt.names[:-1], "table": cpt.array.tolist()}
        for name, cpt in dag.cpts.items()
    }
    return json.dumps({"bnet": VERSION, "name": dag.name, "variables": variables, "factors": dag.factors})
