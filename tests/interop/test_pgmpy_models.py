"""Conversion to and from pgmpy, whose tables have their axes in another order."""

import numpy as np
import pytest
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

import bnet
from bnet.interop.pgmpy_models import engine_for
from tests.support import random_network

STATES = {"A": ["a0", "a1"], "B": ["b0", "b1", "b2"], "C": ["c0", "c1"]}
# p(C=c0 | A, B), with every entry different so that a swap of axes or states shows.
C0 = [[0.1, 0.2, 0.3], [0.4, 0.55, 0.7]]


def pgmpy_model(b_states_in_c=STATES["B"], edges=(("A", "C"), ("B", "C"))):
    c0 = np.ravel(C0)
    model = DiscreteBayesianNetwork(edges)
    model.add_nodes_from(STATES)
    model.add_cpds(
        TabularCPD("A", 2, [[0.25], [0.75]], state_names={"A": STATES["A"]}),
        TabularCPD("B", 3, [[0.2], [0.3], [0.5]], state_names={"B": STATES["B"]}),
        TabularCPD("C", 2, [c0, 1 - c0], ["A", "B"], [2, 3], state_names=STATES | {"B": b_states_in_c}),
    )
    return model


def test_from_pgmpy_keeps_each_entry_with_its_states():
    net = bnet.from_pgmpy(pgmpy_model())
    assert net.parents("C") == ("A", "B")
    assert {name: list(v.states) for name, v in net.variables.items()} == STATES
    np.testing.assert_allclose(net.cpt("C").array[..., 0], C0)


def test_from_pgmpy_matches_a_parents_states_by_name():
    net = bnet.from_pgmpy(pgmpy_model(b_states_in_c=["b2", "b0", "b1"]))
    assert [net.cpt("C")["a0", b, "c0"] for b in ("b2", "b0", "b1")] == pytest.approx(C0[0])


def test_to_pgmpy_keeps_each_entry_with_its_states():
    builder = bnet.Builder()
    builder.add("C", STATES["C"], ["A", "B"], table=np.stack([C0, 1 - np.array(C0)], axis=-1))
    builder.add("B", STATES["B"], table=[0.2, 0.3, 0.5]).add("A", STATES["A"], table=[0.25, 0.75])
    model = builder.build().to_pgmpy()
    assert model.check_model()
    found = [[model.get_cpds("C").get_value(A=a, B=b, C="c0") for b in STATES["B"]] for a in STATES["A"]]
    np.testing.assert_allclose(found, C0)


@pytest.mark.parametrize("seed", range(25))
def test_round_trip(seed):
    net = random_network(np.random.default_rng(seed))
    back = bnet.from_pgmpy(net.to_pgmpy())
    assert list(back.variables) == list(net.variables)
    for name in net.variables:
        assert back.cpt(name).variables == net.cpt(name).variables
        np.testing.assert_allclose(back.cpt(name).array, net.cpt(name).array, rtol=1e-14)


def test_changing_the_pgmpy_model_changes_no_network():
    source = pgmpy_model()
    net = bnet.from_pgmpy(source)
    for model in (source, net.to_pgmpy()):
        model.get_cpds("A").values[:] = 0.5
    assert net.query("A")["a0"] == 0.25


def test_a_stored_comparison_becomes_an_observed_child():
    model = bnet.example("height").to_pgmpy()
    assert set(model.get_parents("taller")) == {"A", "B"}
    posterior = engine_for(model).query(["A"], {"taller": True}, show_progress=False)
    assert posterior.values @ posterior.state_names["A"] == pytest.approx(182.42454600578696, abs=1e-9)


def test_names_that_are_not_text_become_text():
    model = DiscreteBayesianNetwork([(1, 2)])
    model.add_cpds(TabularCPD(1, 2, [[0.25], [0.75]]), TabularCPD(2, 2, [[1, 0], [0, 1]], [1], [2]))
    assert bnet.from_pgmpy(model).probability({"2": 1}) == pytest.approx(0.75)


def with_bad_row():
    model = pgmpy_model()
    model.get_cpds("A").values[:] = 0.1
    return model


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: "alarm.bif", "needs a DiscreteBayesianNetwork, not str"),
        (lambda: DiscreteBayesianNetwork([("A", "B")]), "'A' has no TabularCPD"),
        (DiscreteBayesianNetwork, "at least one variable"),
        (lambda: pgmpy_model(b_states_in_c=["b0", "b1", "other"]), "give 'B' different states"),
        (lambda: pgmpy_model(edges=[("A", "C")]), "'C' does not have the node's parents"),
        (with_bad_row, "0.2"),
    ],
)
def test_a_bad_model_is_refused(make, message):
    with pytest.raises(bnet.ModelError, match=message):
        bnet.from_pgmpy(make())
