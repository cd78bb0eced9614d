import re

import attrs
import pytest
from hypothesis import given

import ftree
from ftree.lab.strategies import trees
from ftree.tree import Feature, Leaf, Summary, Surrogates, ThresholdSplit, ThresholdSurrogate, Tree
from tests.handmade import branch, bushy, chain, every_feature, leaf, stump, tree_of, wide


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
    assert re.findall(r"→ (\S+)", str(Tree(root))) == ["1,000,000.01", "1,000,000.02"]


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


@given(trees(linear=True))
def test_control_characters_never_reach_the_terminal(tree):
    tree = attrs.evolve(
        tree, schema=attrs.evolve(tree.schema, targets=[f"\x9b{t}" for t in tree.schema.targets])
    )
    lines = [*str(tree).split("\n"), *map(str, ftree.rules(tree)), *ftree.to_json(tree).split("\n")]
    assert all(line.isprintable() for line in lines)


GAPS = {"a": [1, 1, 1, 9, 9, 9, 9], "b": [1, 1, 1, 1, 1, 9, None], "y": list("pppqqrr")}


def marked(tree):
    return re.findall(r"(\w) \S+ \S+ \*", str(tree))


def test_only_a_column_that_had_gaps_is_marked_for_missing_values():
    tree = ftree.fit(GAPS, "y", ftree.cart())
    assert marked(tree) == marked(ftree.from_json(ftree.to_json(tree))) == ["b"]
    assert "*" not in str(ftree.collapse_at(tree, (1,))) + ftree.to_svg(tree, max_depth=1)
    assert "a > 5 or missing" in str(ftree.rules(tree)[-1])


def test_a_subtree_regrown_on_rows_with_gaps_is_marked():
    whole = ftree.fit(GAPS | {"b": [1] * 5 + [9, 9]}, "y", ftree.cart())
    assert marked(whole) == []
    assert marked(ftree.regrow(whole, (1,), GAPS, recipe=ftree.cart())) == ["b"]


def test_large_numbers_have_separators_but_years_and_the_keys_of_a_dict_do_not():
    data = {"year": [1980, 1990, 1990], "lot": [20_000, 20_000, 30_001]}
    tree = ftree.fit(data, [100_000.5, 2e6, 3e6], ftree.cart())
    assert str(tree).splitlines()[1:4] == [
        "├─ year <= 1985 → 100,000 (1)",
        "└─ year > 1985",
        "   ├─ lot <= 25,000.5 → 2,000,000 (1)",
    ]
    assert "'<= 25000.5'" in str(ftree.to_dict(tree))
