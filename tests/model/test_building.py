"""The Builder, noisy tables, and pickling."""

import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import bnet

BOOL = [False, True]


def with_rain(**options):
    builder = bnet.Builder().add("Wet", BOOL, ["Rain"], **options)
    return builder.add("Rain", BOOL, table=[0.8, 0.2]).build()


@pytest.mark.parametrize(
    "table",
    [
        [[0.9, 0.1], [0.2, 0.8]],
        {True: [0.2, 0.8], False: [0.9, 0.1]},
        {("yes",): {True: 0.8, False: 0.2}, ("no",): [0.9, 0.1]},
        pd.DataFrame({True: [0.8, 0.1], False: [0.2, 0.9]}, index=[True, False]),
    ],
)
def test_every_way_to_write_a_table(table):
    assert with_rain(table=table).cpt("Wet").array.tolist() == [[0.9, 0.1], [0.2, 0.8]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": [[0.9, 0.1], [0.2, 0.7]]}, "'Wet': the row for Rain=True sums to 0.9"),
        ({"table": [[1.1, -0.1], [0.2, 0.8]]}, "Rain=False holds -0.1"),
        ({"table": [[np.nan, 1], [0.2, 0.8]]}, "holds nan"),
        ({"table": [[0, 0], [1, 3]], "normalize": True}, "Rain=False sums to 0"),
        ({"table": [0.5, 0.5]}, r"need \(2, 2\)"),
        ({"table": [[1], [0.5, 0.5]]}, "equal length"),
        ({"table": {True: [0.2, 0.8]}}, "lacks the row for Rain=False"),
        ({"table": {True: [0, 1], "yes": [0, 1]}}, "twice"),
        ({"function": lambda rain: "damp"}, "Rain=False.*no state 'damp'"),
        ({}, "exactly one of"),
        ({"table": np.eye(2), "function": bool}, "exactly one of"),
    ],
)
def test_a_bad_table_names_its_place(options, message):
    with pytest.raises(bnet.BnetError, match=message):
        with_rain(**options)


def test_a_nearly_right_row_is_rescaled_and_counts_need_asking():
    with pytest.warns(bnet.BnetWarning, match="sums to 0.99"):
        assert with_rain(table=[[0.66, 0.33], [0, 1]]).cpt("Wet")[False, True] == pytest.approx(1 / 3)
    assert with_rain(table=[[0.6666, 0.3333], [0, 1]]).cpt("Wet")[False, True] == pytest.approx(1 / 3)
    assert with_rain(table=[[3, 1], [0, 9]], normalize=True).cpt("Wet")[False, True] == 0.25


def test_a_cycle_is_spelt_out_in_the_direction_of_its_edges():
    builder = bnet.Builder()
    for parent, child in ["AB", "BC", "CA"]:
        builder.add(child, BOOL, [parent], table=np.eye(2))
    with pytest.raises(bnet.ModelError, match="cycle: (A -> B -> C -> A|B -> C -> A -> B|C -> A -> B -> C)"):
        builder.build()
    with pytest.raises(bnet.ModelError, match="cycle: A -> A"):
        bnet.Builder().add("A", BOOL, ["A"], table=np.eye(2)).build()


def test_misspelt_and_repeated_names():
    builder = bnet.Builder().add("Rain", BOOL, table=[0.8, 0.2])
    with pytest.raises(bnet.UnknownVariable, match="did you mean 'Rain'"):
        builder.build().query("rain")
    with pytest.raises(bnet.ModelError, match="added twice"):
        builder.add("Rain", BOOL, table=[0.8, 0.2])
    with pytest.raises(bnet.UnknownVariable, match="never added.*did you mean 'Rain'"):
        builder.add("Wet", BOOL, ["Rian"], table=np.eye(2)).build()
    with pytest.raises(bnet.ModelError, match="at least one variable"):
        bnet.Builder().build()


def test_a_function_node_gives_the_sum_of_two_dice():
    builder = bnet.Builder().add("Sum", range(2, 13), ["A", "B"], function=lambda a, b: a + b)
    for die in "AB":
        builder.add(die, range(1, 7), table=np.full(6, 1 / 6))
    assert builder.build().query("Sum").array * 36 == pytest.approx([1, 2, 3, 4, 5, 6, 5, 4, 3, 2, 1])


@pytest.mark.parametrize("grid", [np.linspace(-8, 8, 161), 8 * np.sinh(np.linspace(-2, 2, 161)) / np.sinh(2)])
def test_a_conditional_density_gives_the_conjugate_posterior_on_any_grid(grid):
    builder = bnet.Builder().add("Mean", grid, density=norm(0, 1).pdf)
    builder.add("Seen", np.linspace(-16, 16, 161), ["Mean"], density=lambda x, mean: norm.pdf(x, mean, 1))
    posterior = builder.build().query("Mean", {"Seen": 2})
    assert (posterior.mean(), posterior.std()) == pytest.approx((1, math.sqrt(0.5)), abs=1e-6)


def test_a_network_keeps_nothing_of_the_callers_and_survives_pickling():
    table = np.array([[0.9, 0.1], [0.2, 0.8]])
    builder = bnet.Builder().add("Rain", BOOL, table=[0.8, 0.2]).add("Wet", BOOL, ["Rain"], table=table)
    builder.add("Dry", BOOL, ["Wet"], function=lambda wet: not wet)
    builder.add_factor("agree", bnet.where(["Rain", "Wet"], lambda r, w: r == w))
    table[:] = 0.5
    net = pickle.loads(pickle.dumps(builder.build()))
    assert net.ask("p(Rain | agree)") == pytest.approx(0.16 / 0.88)
    assert not net.cpt("Wet").array.flags.writeable
    answer = pickle.loads(pickle.dumps(net.query("Rain", "not Dry")))
    assert (answer[True], answer.log_evidence) == pytest.approx((2 / 3, math.log(0.24)))
    assert pickle.loads(pickle.dumps(net.marginals()))["Wet"][True] == pytest.approx(0.24)


def with_causes(parent_states, child_states, table):
    builder = bnet.Builder().add("Effect", child_states, list(parent_states), table=table)
    for name, states in parent_states.items():
        builder.add(name, states, table=np.ones(len(states)), normalize=True)
    return builder.build().cpt("Effect")


@pytest.mark.parametrize("child", [BOOL, ["yes", "no"]])
@pytest.mark.parametrize(
    "table",
    [
        bnet.noisy_or([0.8, 0.3], leak=0.1),
        bnet.noisy_or({"B": 0.3, "A": 0.8}, leak=0.1),
        bnet.noisy_or(pd.Series({"B": 0.3, "A": 0.8}), leak=0.1),
        bnet.noisy_max(
            [{True: {True: 0.8, False: 0.2}}, {True: {True: 0.3, False: 0.7}}], leak={True: 0.1, False: 0.9}
        ),
    ],
)
def test_noisy_or_whatever_the_order_of_states_and_parents(child, table):
    cpt = with_causes({"A": BOOL, "B": ["TRUE", "FALSE"]}, child, table)
    for a, b in itertools.product(BOOL, BOOL):
        assert cpt[a, b, False] == pytest.approx(0.9 * 0.2**a * 0.7**b)


@pytest.mark.parametrize("seed", range(5))
def test_noisy_max_against_enumerating_the_causes(seed):
    rng = np.random.default_rng(seed)
    first, second, (leak,) = (rng.dirichlet(np.ones(4), n) for n in (2, 3, 1))
    expected = np.zeros((2, 3, 4))
    for i, j, k in itertools.product(range(4), repeat=3):
        expected[:, :, max(i, j, k)] += np.outer(first[:, i], second[:, j]) * leak[k]
    table = bnet.noisy_max({"B": second, "A": first}, leak)
    assert with_causes({"A": BOOL, "B": [5, 6, 7]}, range(4), table).array == pytest.approx(expected)


@pytest.mark.parametrize(
    "make",
    [
        lambda: bnet.noisy_or([1.2]),
        lambda: bnet.noisy_or([0.5], leak=[0.1, 0.2]),
        lambda: bnet.noisy_or(0.5),
        lambda: bnet.noisy_or([0.5, 0.5]),
        lambda: bnet.noisy_or({"Other": 0.5}),
        lambda: bnet.noisy_max(3),
        lambda: bnet.noisy_max([{True: [0.5, 0.2]}]),
    ],
)
def test_bad_noisy_tables_are_refused(make):
    with pytest.raises(bnet.ModelError):
        with_causes({"A": BOOL}, BOOL, make())


def test_a_huge_table_is_refused_before_it_is_made():
    with pytest.raises(bnet.TooLarge, match="intermediate variables"):
        with_causes({f"C{i}": BOOL for i in range(40)}, BOOL, bnet.noisy_or([0.5] * 40))


@pytest.mark.parametrize("source", [{"function": lambda: 1}, {"density": lambda x, rain: math.exp(x)}])
def test_a_function_that_fails_is_named_with_its_row(source):
    builder = bnet.Builder().add("Rain", [0, 1], table=[0.5, 0.5]).add("Wet", [0, 1], "Rain", **source)
    with pytest.raises(
        bnet.ModelError, match=r"of 'Wet' is called with .*Rain\), and failed in the row for Rain=0"
    ):
        builder.build()
