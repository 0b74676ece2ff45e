"""The network that every file in files/ holds. Its sizes differ and no two rows are alike, so order shows."""

from pathlib import Path

import numpy as np

import bnet

FILES = Path(__file__).parent / "files"
SAMPLES = sorted(path.name for path in FILES.iterdir())

STATES = {
    "Sky": ("clear", "cloudy", "storm"),
    "Hose": ("off", "on"),
    "Lawn": ("dry", "damp", "wet", "flooded"),
}
TABLES = {
    "Sky": [0.5, 0.3, 0.2],
    "Hose": [0.75, 0.25],
    "Lawn": [
        [[0.7, 0.2, 0.1, 0], [0.1, 0.5, 0.3, 0.1]],
        [[0.6, 0.25, 0.1, 0.05], [0.05, 0.35, 0.4, 0.2]],
        [[0.02, 0.08, 0.6, 0.3], [0, 0.01, 0.19, 0.8]],
    ],
}


def garden(name="garden"):
    builder = bnet.Builder(name)
    builder.add("Sky", STATES["Sky"], table=TABLES["Sky"], description="the sky; at noon", position=(60, 40))
    builder.add("Hose", STATES["Hose"], table=TABLES["Hose"])
    return builder.add("Lawn", STATES["Lawn"], ["Sky", "Hose"], table=TABLES["Lawn"]).build()


def assert_is_garden(net, tolerance=1e-15):
    numbered = "0" in net.variables
    sky, hose, lawn = names = ("0", "1", "2") if numbered else tuple(STATES)
    assert set(net.variables) == set(names)
    assert [net.parents(name) for name in names] == [(), (), (sky, hose)]
    for name, states, table in zip((sky, hose, lawn), STATES.values(), TABLES.values()):
        assert net.variables[name].states == (tuple(map(str, range(len(states)))) if numbered else states)
        np.testing.assert_allclose(net.cpt(name).array, table, rtol=0, atol=tolerance)


def edited(sample, *edits):
    """A sample's text with each old piece replaced by the new one after it."""
    text = (FILES / sample).read_text()
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    return text
