"""What a stage can see of its nodes, and the splits that it can propose itself."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ftree
from ftree import criteria, split
from ftree.lab.strategies import tables
from tests.split.stages import at_root

GINI = criteria.gini_gain
POLICIES = st.sampled_from(["fractional", "surrogate", "best_side"])


def fit(data, y, *stages, missing="best_side", **options):
    stages = split.pipeline(*stages, split.score(GINI), split.best())
    return ftree.fit(data, y, ftree.Recipe(stages, missing), **options)


@given(tables(missing=True), POLICIES, st.sampled_from([ftree.id3, ftree.cart]))
def test_a_stage_sees_the_nodes_and_the_splits_of_the_finished_tree(table, missing, preset):
    seen = []

    def look(c):
        rows = map(c.rows, c.node)
        seen.extend(
            zip(c.path, c.tested_above, rows, c.threshold, c.groups, c.branch_sums, strict=True)
        )
        assert [len(c.rows(path)) for path in c.path] == [len(c.rows(node)) for node in c.node]
        return c

    tree = ftree.fit(*table, ftree.Recipe(split.pipeline(preset().split, look), missing))
    assert sorted(path for path, *_ in seen) == [p for p, n in ftree.walk(tree) if n.children]
    for path, above, rows, threshold, groups, sums in seen:
        node = ftree.node_at(tree, path)
        assert above == {ftree.node_at(tree, path[:depth]).feature for depth in range(len(path))}
        assert np.bincount(rows.y, rows.weight, len(tree.classes)) == pytest.approx(
            node.summary.counts
        )
        filled = [i for i, child in enumerate(node.children) if child.summary.weight]
        if groups is None:
            assert threshold == node.threshold
        else:
            assert (groups, np.isnan(threshold)) == (tuple(node.groups[i] for i in filled), True)
        if missing == "best_side":
            np.testing.assert_allclose(sums, [node.children[i].summary.counts for i in filled])


@given(tables(missing=True), st.sampled_from(["fractional", "surrogate"]))
def test_proposing_again_what_was_found_changes_nothing(table, missing):
    def again(c):
        return c.with_threshold(c.threshold).with_groups(c.groups)

    search = split.thresholds(GINI), split.subsets(GINI)
    assert fit(*table, *search, again, missing=missing) == fit(*table, *search, missing=missing)


def test_the_tree_keeps_a_stage_s_own_threshold():
    data, y = {"x": [1, 2, 9, 12, None], "kind": list("ppqqq")}, list("aabbb")
    root = fit(data, y, lambda c: c.with_threshold(3)).root
    assert (root.feature, root.threshold, root.missing) == ("x", 3, 1)
    rounded = fit(
        {"x": data["x"]},
        y,
        split.thresholds(GINI),
        lambda c: c.with_threshold(c.threshold // 5 * 5),
    )
    assert rounded.root.threshold == 5
    assert fit(data, y, lambda c: c.with_threshold(12)).n_leaves == 1
    assert fit(data, y, split.min_leaf(2), lambda c: c.with_threshold(1)).n_leaves == 1


def test_an_own_threshold_on_an_ordered_column_counts_its_levels():
    order = {"x": list("SML")}
    tree = fit(order, list("abb"), lambda c: c.with_threshold(0), ordered=order)
    assert tree.root.groups == (("S",), ("M", "L"))


@pytest.mark.parametrize("missing", ["fractional", "surrogate", "best_side"])
def test_own_groups_may_be_many_and_name_levels_that_are_elsewhere(missing):
    data = {"first": [0] * 7 + [1] * 2, "x": [*"pqrstt", None, *"uv"]}

    def grouped(c):
        groups = [["t"], ["v"], {"r", "s"}, ("p", "q", "u")]
        return c.with_groups(
            [
                groups if name == "x" and path else None
                for name, path in zip(c.feature, c.path, strict=True)
            ]
        )

    root_cut = split.force_column("first"), lambda c: c.with_threshold(0.5)
    tree = fit(data, list("aabbcccdd"), *root_cut, grouped, missing=missing)
    node = tree.root.left
    assert list(map(sorted, node.groups)) == [["t"], ["r", "s"], ["p", "q", "u"]]
    assert [child.summary.value for child in node.children] == list("cba")
    assert node.missing == 0 or missing != "best_side"
    assert ftree.from_json(ftree.to_json(tree)) == tree


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        (lambda c: c.with_groups([[["p"], ["q"]], None]), "no group for 'r' of 'x'"),
        (lambda c: c.with_groups([[["p"], ["q", "r", "z"]], None]), "got 'z' for 'x'"),
        (lambda c: c.with_groups([[["p", "q"], ["q", "r"]], None]), "'q' more than once"),
        (lambda c: c.with_groups([["p", "q"], None]), "a tuple of levels for each child"),
        (lambda c: c.with_groups([3, None]), "a tuple of levels for each child"),
        (lambda c: c.with_groups([None, [[1], [2, 3]]]), "'n' has no levels"),
        (lambda c: c.with_groups([None]), "each of the 2 entries"),
        (lambda c: c.with_threshold([1, 2, 3]), "each of the 2 entries"),
        (lambda c: c.rows(5), "one of c.node or c.path"),
    ],
)
def test_a_faulty_proposal_is_named(stage, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit({"x": list("pqr"), "n": [1, 2, 3]}, list("aab"), stage)


def test_distinct_counts_the_known_values_whatever_cuts_are_ruled_out():
    seen, data = [], {"x": [1, 2, 2, 5, None], "c": [*"aabba"], "gone": [np.nan] * 5}
    look = split.pipeline(split.quantile_cuts(2), lambda c: seen.append(c.distinct) or c)
    ftree.fit(data, [*"pqpqp"], ftree.Recipe(look))
    assert seen[0].tolist() == [3, 2, 0]


SMALL = {"x": [1, 2, 3, 4, 5, np.nan], "z": [0, 0, 0, 0, 1, 1], "k": list("aabbcc")}
LABELS = [0, 0, 1, 1, 1, 1]


def test_the_members_describe_a_weighted_node_and_its_splits():
    stages = split.thresholds(criteria.gini_gain), split.multiway()
    c = at_root(SMALL, LABELS, *stages, weights=[3, 3, 1, 1, 1, 1])
    assert c.kind.tolist() == ["threshold", "threshold", "multiway"]
    assert c.places_missing.tolist() == [True, False, False]
    assert (c.row_count[0], c.root_weight[0], c.parent[0]) == (6, 10, -1)
    assert c.impurity() == pytest.approx(2 * 0.6 * 0.4)
    assert c.branch_row_counts.tolist() == [2, 4, 4, 2, 2, 2, 2]
    assert c.is_best([1, 2, 2 + 1e-12]).tolist() == [False, True, False]
    assert c.where([False, True, True]).random(4).tolist() == c.random(4)[1:].tolist()


def test_the_children_of_a_split_are_its_impure_branches():
    c = at_root(SMALL, LABELS, split.thresholds(criteria.gini_gain))
    below = c.where(c.feature == "z").children()
    assert below.feature.tolist() == ["x", "z", "k"]
    assert (below.weight[0], below.depth[0], below.parent[0], below.path[0]) == (4, 1, 0, (0,))
    assert not len(c.where(False).children())


@pytest.mark.parametrize("branch", [0, 1])
def test_a_stage_may_say_where_unmet_missing_values_go(branch):
    stages = split.thresholds(criteria.gini_gain), lambda c: c.with_missing_branch(branch)
    tree = fit({"x": [1, 2, 3]}, [0, 1, 1], *stages)
    assert ftree.predict(tree, {"x": [np.nan]}).tolist() == [branch]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c: c.children(), "at most one proposed split"),
        (lambda c: c.is_best(c.score), "is_best got NaN"),
        (lambda c: c.with_missing_branch(2), "from 0 to 1"),
        (lambda c: c.with_quantile_cuts(0), "bins must be"),
        (lambda c: c.with_equal_width_cuts(2, shift=2), "shift must be"),
        (lambda c: c.with_equal_width_cuts(2), "move it earlier"),
        (lambda c: c.random(-1), "seed must be"),
        (lambda c: c.association(0), "bins must be"),
    ],
)
def test_a_misused_member_names_the_remedy(call, message):
    with pytest.raises(ValueError, match=message):
        call(at_root(SMALL, LABELS, split.thresholds(criteria.gini_gain)))
