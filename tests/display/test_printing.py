import math
import re

import attrs
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import ftree
from ftree.lab.strategies import trees
from ftree.tree import Feature, Leaf, Summary, Surrogates, ThresholdSplit, ThresholdSurrogate, Tree
from tests.handmade import branch, bushy, chain, every_feature, leaf, stump, tree_of, wide

DAY = 86_400
MARCH_11 = 19_793 * DAY


def printed_threshold(tree):
    return re.search(r"x <= (.*) →", str(tree))[1]


def test_a_tree_prints_its_tests_routes_and_answers():
    assert str(every_feature()).splitlines() == [
        "grade (13.5 rows, 6 leaves)",
        "├─ 色泽 in {it's, 青绿}",
        "│  ├─ size <= 0.3333 *",
        "│  │  ├─ picked <= 2024-03-11 12:00 [1] → a (3)",
        "│  │  └─ picked > 2024-03-11 12:00 [1] → b (2.5 of 3.5)",
        "│  └─ size > 0.3333 → b (4)",
        '├─ 色泽 = ""',
        "│  ├─ size is not missing → a (2)",
        "│  └─ size is missing → b (1)",
        '└─ 色泽 = "c:\\n" → a (0)',
        "[1] if picked is missing: size > 0.1 | <= 0.1; else ripe = False | = True; else stop here",
        "* also takes missing values",
    ]


@pytest.mark.parametrize(
    ("threshold", "neighbours", "text"),
    [
        (0.003, (0.002, 0.004), "0.003"),
        (2.45, (1.9, 3), "2.45"),
        (2.4499999999999997, (1.9, 3), "2.449"),
        (-0.1234567891, (-0.2, -0.1), "-0.1235"),
        (0.1234567891, (0.1, 0.2), "0.1234"),
        (0.123456, (0.1, 0.2), "0.123456"),
        (0.1234567891, (0.12345, 0.12346), "0.12345"),
        (0.1234567891, None, "0.1234567891"),
        (0.1234567891, (0.5, 0.6), "0.1234567891"),
        (16777217.5, (16777217, 16777218), "16777217.5"),
        (123456.7891, (100000, 200000), "123456"),
        (2000.5, (2000, 2001), "2000.5"),
        (1.4e308, (1.2e308, 1.6e308), "1.4e+308"),
        (-math.inf, (-math.inf, 0), "-inf"),
    ],
)
def test_thresholds_print_short(threshold, neighbours, text):
    assert printed_threshold(stump(threshold, neighbours=neighbours)) == text


@given(st.floats(allow_nan=False), st.floats(0, 1), st.integers(0, 17))
def test_a_printed_threshold_separates_the_same_rows(low, part, closeness):
    high = math.nextafter(low + abs(low) / 10**closeness, math.inf)
    threshold = low + part * (high - low)
    assume(low <= threshold < high)
    assert low <= float(printed_threshold(stump(threshold, neighbours=(low, high)))) <= threshold


@given(st.integers(-(10**6), 10**6), st.integers(1, 999), st.integers(0, 6))
def test_the_decimal_halfway_is_printed_and_goes_left(low, gap, places):
    ends = [float(f"{n}e-{places}") for n in (low, low + gap)]
    tree = ftree.fit({"x": ends}, ["a", "b"], ftree.cart())
    typed = [float(printed_threshold(tree)), float(f"{10 * low + 5 * gap}e-{places + 1}")]
    assert ftree.predict(tree, {"x": typed}).tolist() == ["a", "a"]


def test_the_cut_between_two_tenths_is_a_tenth():
    tree = ftree.fit({"x": [0.1, 0.7]}, ["a", "b"], ftree.cart())
    assert (printed_threshold(tree), ftree.predict_one(tree, [0.4])) == ("0.4", "a")


@pytest.mark.parametrize(
    ("low", "high", "text"),
    [
        (0, DAY, "2024-03-11"),
        (0, 7200, "2024-03-11 01:00"),
        (10, 21, "2024-03-11 00:00:15"),
        (0.25, 0.5, "2024-03-11 00:00:00.375"),
        (1e299, 1e300, "5.5e+299"),
    ],
)
def test_dates_print_as_dates(low, high, text):
    near = MARCH_11 + low, MARCH_11 + high
    assert printed_threshold(stump(sum(near) / 2, neighbours=near, kind="date")) == text


def test_trees_that_differ_only_in_a_route_print_differently():
    routes = [0, 1, "fractional", Surrogates([], 0), Surrogates([], 1), Surrogates([], None)]
    routes += [Surrogates([ThresholdSurrogate("x", 2, *sides)], 0) for sides in [(0, 1), (1, 0)]]
    assert len({str(stump(1, route)) for route in routes}) == len(routes)


def test_a_nominal_test_for_missing_values_prints_as_one():
    root = branch("x", [("p", "q"), ()], [leaf(1, 0), leaf(0, 1)], 1)
    assert str(tree_of(root)).endswith("x is not missing → a (1)\n└─ x is missing → b (1)")
    assert "x in {p, q} →" in str(tree_of(root, Feature("x", "nominal", ("p", "q", "r"))))


def test_means_that_vary_little_print_apart():
    left, right = Leaf(Summary(3, 1e6 + 0.01)), Leaf(Summary(3, 1e6 + 0.02))
    root = ThresholdSplit("x", 3.5, left, right, Summary(6, 1e6 + 0.015, risk=1.5e-4))
    assert re.findall(r"→ (\S+)", str(Tree(root))) == ["1000000.01", "1000000.02"]


@pytest.mark.parametrize("tree", [chain(3000), bushy(1000), wide(1000)], ids=range(3))
def test_a_large_tree_folds_and_counts_what_it_hides(tree):
    *lines, footer = str(tree).splitlines()
    hidden = sum(int(n.replace(",", "")) for n in re.findall(r"… (\S+) lea", "\n".join(lines)))
    assert len(lines) < 300
    assert hidden + sum("→" in line and "…" not in line for line in lines) == tree.n_leaves
    assert footer.startswith(f"… {hidden:,} leaves hidden")
    assert ftree.to_text(tree, max_depth=None).count("→") == tree.n_leaves


def test_max_depth_folds_at_that_depth():
    assert ftree.to_text(chain(3), max_depth=1).endswith("x > 0.5 → b (2 of 3) … 3 leaves hidden")
    with pytest.raises(ValueError, match="max_depth"):
        ftree.to_text(chain(3), max_depth=-1)


@given(trees())
def test_control_characters_never_reach_the_terminal(tree):
    tree = attrs.evolve(
        tree, schema=attrs.evolve(tree.schema, targets=[f"\x9b{t}" for t in tree.schema.targets])
    )
    lines = [*str(tree).split("\n"), *map(str, ftree.rules(tree)), *ftree.to_json(tree).split("\n")]
    assert all(line.isprintable() for line in lines)


def test_to_dict_nests_as_the_textbooks_do():
    flippers = branch("flippers", [(0,), (1,)], [leaf(1, 0), leaf(0, 2)])
    fish = tree_of(branch("no surfacing", [(0,), (1,)], [leaf(2, 0), flippers]))
    assert ftree.to_dict(fish) == {"no surfacing": {0: "a", 1: {"flippers": {0: "a", 1: "b"}}}}
    assert ftree.to_dict(stump(5, 0)) == {"x": {"<= 5 or missing": "a", "> 5": "b"}}
    assert ftree.to_dict(tree_of(leaf(0, 1))) == "b"
    assert list(ftree.to_dict(every_feature())["色泽"]) == [("it's", "青绿"), "", "c:\n"]
    assert list(ftree.to_dict(chain(5000))["x"]) == ["<= 0.5", "> 0.5"]
