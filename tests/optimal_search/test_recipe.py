import logging
import math
import pickle
import signal
import threading
import time
import warnings
from fractions import Fraction
from functools import cache
from itertools import pairwise, product

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import datasets

import ftree
from ftree.optimal_search import branch_and_bound
from ftree.optimal_search import recipe as optimal_recipe
from ftree.optimal_search.error_free import ErrorFree
from ftree.optimal_search.recipe import optimal
from ftree.optimal_search.subsets import prepare

pytestmark = pytest.mark.filterwarnings("error")
NAN = math.nan


def errors(tree):
    return sum(node.summary.risk for _, node in ftree.walk(tree) if not node.children)


def splits_in_order(values, nominal):
    """Yield the sets of values that a split may send left. None is missing."""
    known = sorted(set(values) - {None})
    for i, value in enumerate(known):
        sent = {value} if nominal else set(known[: i + 1])
        yield sent
        yield sent | {None}
    yield set(known)


def brute_force(columns, nominal, y, weights, depth, leaf_cost):
    """Return the least cost, the fewest leaves at that cost, and the first such tree's leaves."""

    @cache
    def best(rows, depth):
        counts = [sum(weights[row] for row in rows if y[row] == label) for label in set(y)]
        trees = [(sum(counts) - max(counts) + leaf_cost, 1, {rows})]
        for name, values in columns.items() if depth else ():
            for sent in splits_in_order([values[row] for row in rows], name in nominal):
                left = frozenset(row for row in rows if values[row] in sent)
                if left and left != rows:
                    a, b = best(left, depth - 1), best(rows - left, depth - 1)
                    trees.append((a[0] + b[0], a[1] + b[1], a[2] | b[2]))
        return min(trees, key=lambda tree: tree[:2])

    return best(frozenset(range(len(y))), depth)


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    depth = draw(st.sampled_from([3, 2, 4, 1, 0]))
    size = int(rng.integers(2, 18 if depth == 4 else 36))
    columns, nominal = {}, []
    for name in "abc"[: rng.integers(1, 4)]:
        values = rng.integers(0, rng.choice([2, 3, 5, 12]), size).tolist()
        gaps = rng.random(size) < rng.choice([0, 0.25])
        columns[name] = values[:1] + np.where(gaps, None, values)[1:].tolist()
        nominal += [name] * (rng.random() < 0.4)
    y = rng.integers(0, rng.choice([2, 3, 5]), size).tolist()
    unit, most = draw(st.sampled_from([(1, 1), (1, 4), (Fraction(11, 10), 3)]))
    weights = [unit * k for k in rng.integers(1, most + 1, size).tolist()]
    leaf_cost = unit * draw(st.sampled_from([0, 0, Fraction(1, 2), 1, 2]))
    return columns, nominal, y, weights, depth, leaf_cost


def fit_problem(columns, nominal, y, weights, depth, leaf_cost, **options):
    recipe = optimal(depth, leaf_cost=float(leaf_cost), **options)
    return ftree.fit(columns, y, recipe, weights=list(map(float, weights)), nominal=nominal)


@settings(max_examples=150)
@given(problems())
def test_the_tree_is_the_first_best_that_brute_force_finds(problem):
    tree = fit_problem(*problem)
    cost, leaves, partition = brute_force(*problem)
    assert errors(tree) + problem[-1] * tree.n_leaves == pytest.approx(float(cost))
    assert tree.n_leaves == leaves
    reached = ftree.apply(tree, problem[0])
    assert {frozenset(np.flatnonzero(reached == i).tolist()) for i in range(leaves)} == partition
    assert max(len(path) for path, _ in ftree.walk(tree)) <= problem[-2]


@given(problems())
def test_pausing_the_kernel_changes_nothing(problem):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(branch_and_bound, "_PAUSE", 1)
        paused = fit_problem(*problem)
    assert paused == fit_problem(*problem)


@given(problems(), st.randoms())
def test_a_weight_equals_so_many_copies_in_any_order(problem, random):
    columns, nominal, y, weights, *rest = problem
    weights = list(map(int, weights))
    rows = [row for row, weight in enumerate(weights) for _ in range(weight)]
    random.shuffle(rows)
    copies = {name: [values[row] for row in rows] for name, values in columns.items()}
    copied = fit_problem(copies, nominal, [y[row] for row in rows], [1] * len(rows), *rest)
    assert copied == fit_problem(columns, nominal, y, weights, *rest)


@given(problems(), st.floats(0, 7))
def test_any_budget_gives_the_optimum_or_a_tree_no_worse_than_cart(problem, exponent):
    columns, nominal, y, weights, depth, leaf_cost = problem
    with warnings.catch_warnings(record=True, action="always") as unproven:
        tree = fit_problem(*problem, budget=10**exponent)
    recipe = ftree.cart(max_depth=depth)
    greedy = ftree.fit(
        columns,
        y,
        attrs.evolve(recipe, task="classification"),
        weights=list(map(float, weights)),
        nominal=nominal,
    )
    ours, theirs = (errors(t) + leaf_cost * t.n_leaves for t in (tree, greedy))
    assert (ours <= theirs + 1e-9) if unproven else (tree == fit_problem(*problem))


def without_clashes(columns, y):
    """Give rows with equal values one class."""
    first = {}
    return [
        first.setdefault(tuple(row), label)
        for *row, label in zip(*columns.values(), y, strict=True)
    ]


@settings(max_examples=100)
@given(problems())
def test_with_no_steps_for_the_size_the_errors_are_still_the_fewest(problem):
    columns, nominal, y, weights, depth, _ = problem
    problem = columns, nominal, without_clashes(columns, y), weights, max(depth, 3), 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(optimal_recipe, "_LEAST_FOR_SIZE", 0)
        with warnings.catch_warnings(record=True, action="always") as unproven:
            tree = fit_problem(*problem)
    cost, leaves, _ = brute_force(*problem)
    assert errors(tree) == pytest.approx(float(cost))
    assert cost == 0 if unproven else tree.n_leaves == leaves
    assert max(len(path) for path, _ in ftree.walk(tree)) <= max(depth, 3)


@settings(max_examples=100)
@given(problems())
def test_a_tree_with_no_errors_is_found_wherever_there_is_one(problem):
    columns, nominal, y, _, depth, _ = problem
    x = np.array(list(columns.values()), float).T
    y = np.array(without_clashes(columns, y))
    rows = prepare(x, [name in nominal for name in columns], y, np.ones(len(y)), 0)
    search = branch_and_bound.Search(math.inf, lambda *_: None)
    plan = ErrorFree(search, math.inf).find(rows, depth)
    assert (plan is None) == (brute_force(columns, nominal, y, [1] * len(y), depth, 0)[0] > 0)


def test_the_proof_of_size_is_cut_short_by_default_but_gets_all_of_a_given_budget():
    x, y = datasets.load_iris(return_X_y=True)
    with pytest.warns(UserWarning, match=r"of 1.\d+e\+08 steps.*no errors.*budget=math.inf"):
        first, second = (ftree.fit(x, y, optimal(4)) for _ in range(2))
    proven = ftree.fit(x, y, optimal(4, budget=math.inf))
    assert first == second
    assert errors(first) == errors(proven) == 0


@pytest.mark.parametrize(
    ("name", "depth", "expected"),
    [
        ("iris", 2, 6),
        ("iris", 3, 1),
        ("wine", 2, 6),
        ("wine", 3, 0),
        ("breast_cancer", 2, 22),
        ("breast_cancer", 3, 9),
    ],
)
def test_training_errors_equal_those_of_contree(name, depth, expected):
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    assert (ftree.predict(ftree.fit(x, y, optimal(depth)), x) != y).sum() == expected


@pytest.mark.parametrize(("address", "leaves"), [(2, 8), (3, 16)])
def test_a_multiplexer_takes_a_leaf_for_each_value_of_each_line(address, leaves):
    x = np.array(list(product((0, 1), repeat=address + 2**address)))
    y = x[np.arange(len(x)), address + x[:, :address] @ 2 ** np.arange(address)]
    tree = ftree.fit(x, y, optimal(address + 1))
    assert (errors(tree), tree.n_leaves) == (0, leaves)


def root_of(values, y, **options):
    return ftree.fit({"x": values}, list(y), optimal(1), **options).root


@pytest.mark.parametrize(
    ("values", "y", "threshold", "missing"),
    [
        ([1, 2, 4, NAN], "aaba", 3, 0),
        ([1, 2, 4, NAN], "aabb", 3, 1),
        ([1, 2, NAN, NAN], "aabb", math.inf, 1),
        ([1, 2, 4], "aab", 3, 0),
        ([1, 2, 4], "abb", 1.5, 1),
        ([1, math.inf], "ab", 1, 0),
        ([1, math.nextafter(1, 2)], "ab", 1, 0),
    ],
)
def test_missing_numbers_go_to_the_better_side_or_the_heavier(values, y, threshold, missing):
    root = root_of(values, y)
    assert (root.threshold, root.missing, errors(root)) == (threshold, missing, 0)


@pytest.mark.parametrize(
    ("y", "groups", "missing"),
    [
        ("abab", (("q",), ("p", "r")), 0),
        ("abaa", (("q",), ("p", "r")), 1),
        ("aaab", (("p", "q", "r"), ()), 1),
    ],
)
def test_a_nominal_split_sets_one_level_or_the_missing_values_apart(y, groups, missing):
    root = root_of(["p", "q", "r", None], y)
    assert (root.groups, root.missing, errors(root)) == (groups, missing, 0)


def test_thresholds_lie_midway_between_the_values_at_their_own_node():
    data = {"a": [0, 0, 1, 1], "b": [0, 10, 4, 12]}
    root = ftree.fit(data, list("pqrs"), optimal(2)).root
    assert (root.left.threshold, root.right.threshold, root.left.neighbours) == (5, 8, (0, 10))


def test_a_light_row_counts_beside_a_very_heavy_one():
    tree = ftree.fit({"x": [1, 2, 3]}, list("aba"), optimal(2), weights=[1e12, 1, 1])
    assert (errors(tree), tree.n_leaves) == (0, 3)


@pytest.mark.parametrize("recipe", [optimal(0), optimal(3, leaf_cost=1e300)])
def test_settings_that_allow_no_split_give_a_leaf(recipe):
    assert ftree.fit({"x": [1, 2, 3]}, list("abb"), recipe).root.summary.value == "b"
    assert ftree.fit({"x": [1, 2, 3]}, list("abb"), recipe).n_leaves == 1


def test_a_generous_depth_still_gives_the_fewest_leaves():
    tree = ftree.fit({"x": list("pqrstu")}, list("abcdef"), optimal(optimal_recipe.DEEPEST))
    assert (errors(tree), tree.n_leaves) == (0, 6)


def test_a_spent_budget_warns_and_gives_the_same_improved_tree_each_time():
    x, y = datasets.load_digits(return_X_y=True)
    with pytest.warns(
        UserWarning, match="not proven optimal.*that it found; raise budget"
    ) as caught:
        first, second = (ftree.fit(x, y, optimal(4, budget=2e8)) for _ in range(2))
    assert len(caught) == 2
    assert first == second
    assert errors(first) < errors(ftree.fit(x, y, ftree.cart(max_depth=4)))


def test_a_spent_budget_keeps_the_subsets_that_cart_found():
    data = {"x": list("pqrs") * 2}
    with pytest.warns(UserWarning, match="not proven optimal.*no errors, though"):
        assert errors(ftree.fit(data, list("aabb") * 2, optimal(1, budget=1))) == 0
    assert errors(ftree.fit(data, list("aabb") * 2, optimal(1))) == 2


def test_progress_is_logged_once_a_second_after_a_quiet_start(caplog, monkeypatch):
    class Clock:
        now = 0.0

        def monotonic(self):
            self.now += 0.125
            return self.now

    clock, times = Clock(), []
    monkeypatch.setattr(optimal_recipe, "time", clock)
    monkeypatch.setattr(optimal_recipe._log, "filters", [lambda _: times.append(clock.now) or True])
    with caplog.at_level(logging.INFO, "ftree"):
        ftree.fit(*datasets.load_iris(return_X_y=True), optimal(3))
    assert times[0] >= 2
    assert {later - earlier for earlier, later in pairwise(times)} == {1}
    assert "optimal(3): searching depth 3" in caplog.messages[-1]


def test_ctrl_c_stops_a_search_that_has_no_budget():
    rng = np.random.default_rng(0)
    x, y = rng.random((20_000, 30)), rng.integers(0, 2, 20_000)
    ftree.fit(x[:50], y[:50], optimal(2))  # compiles
    timer = threading.Timer(1, signal.raise_signal, [signal.SIGINT])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    start = time.monotonic()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            ftree.fit(x, y, optimal(2, budget=math.inf))
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    assert time.monotonic() - start < 5


def test_the_recipe_is_a_value():
    recipe = optimal(3, leaf_cost=0.5)
    assert (repr(recipe), recipe.needs.task) == ("optimal(3, leaf_cost=0.5)", "classification")
    assert {pickle.loads(pickle.dumps(recipe))} == {optimal(max_depth=3, leaf_cost=0.5)}
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        recipe.max_depth = 2


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *product(["max_depth"], [-1, 21, 2.5, None, True]),
        *product(["leaf_cost"], [-1, NAN, math.inf, "1"]),
        *product(["budget"], [0, NAN, "1"]),
    ],
)
def test_a_bad_setting_is_refused_by_name(name, value):
    with pytest.raises((TypeError, ValueError), match=f"optimal: {name} must be"):
        optimal(**{"max_depth": 2, name: value})


def test_regression_and_several_targets_are_refused():
    data = {"x": [1, 2, 3], "a": [0, 1, 0], "b": [1, 1, 0]}
    with pytest.raises(ValueError, match="one target with classes, got a regression"):
        ftree.fit(data, "a", optimal(2), task="regression")
    with pytest.raises(ValueError, match="one target with classes, got 2 targets"):
        ftree.fit(data, ["a", "b"], optimal(2))
