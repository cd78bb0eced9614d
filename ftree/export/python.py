"""A tree or a forest as a Python module: the code of `standalone`, then flat tables."""

from itertools import pairwise
from pathlib import Path
from typing import Any, assert_never

from ftree.conventions import TIE, Ints, first_best
from ftree.objectives.pooling import Digest
from ftree.prediction.predictor import PoolPredictor, predictor_of
from ftree.tree import (
    Cut,
    FlatTree,
    Forest,
    Grouping,
    Leaf,
    Linear,
    Model,
    Question,
    Tree,
    flatten,
    trees_of,
)
from ftree.tree.flat import needed_features


def to_python(tree: Model) -> str:
    """Return the source of a module, without dependencies, whose `predict(row)` equals ftree's.

    It has `predict_proba(row)` too. A row is as for `predict_one`. The module of a forest that
    pools quantiles or survival holds its training rows' outcomes, as the forest does.

    Args:
        tree: A tree or a forest.

    Returns:
        The source. It is ASCII, so any encoding of the file will do.
    """
    trees = trees_of(tree)
    tested = needed_features(tree).values()
    features = {f.name: f.levels if f.is_categorical else f.kind for f in tested}
    zoned = {f.name: f.zoned for f in tested if f.zoned is not None}
    answer = tree.answer
    lines = [
        Path(__file__).with_name("standalone.py").read_text("ascii"),
        "",
        f"TIE = {TIE}",
        f"COLUMNS = {[feature.name for feature in tree.schema.features]!a}",
        f"TARGETS = {tree.schema.targets!a}",
        f"ZONED = {zoned!a}",
        f"FEATURES = {features!a}",
        f"CLASSES = {tuple(part.labels for part in answer.classes)!a}",
        f"BARE = {answer.is_bare}",
        f"REGRESSORS = {answer.regressors!a}",
        f"COSTS = {tree.schema.costs!a}",
        f"IS_FOREST = {isinstance(tree, Forest)}",
        "TREES = []",
    ]
    records = map(_records, trees)
    if isinstance(predictor := predictor_of(tree), PoolPredictor):
        digest, rows = predictor.digest()
        lines += _pool(digest)
        records = map(_pooling_records, trees, rows)
    for own in records:
        nodes = (f"    {record!a},  # {i}" for i, record in enumerate(own))
        lines += ["TREES.append([", *nodes, "])"]
    return "\n".join(lines) + "\n"


def _records(tree: Tree) -> list[tuple[Any, ...]]:
    flat = flatten(tree)
    answer = tree.answer
    return [
        (
            answer.unpack(node.summary.value),
            [part.tolist() for part in answer.split(estimates)],
            [_test(question, children) for question in node.questions],
            _fallback(flat, i),
        )
        for i, (node, children, estimates) in enumerate(
            zip(flat.nodes, flat.children, flat.estimates, strict=True)
        )
    ]


def _pool(digest: Digest) -> list[str]:
    from scipy.sparse import csr_array

    amounts = csr_array(digest.amounts)
    columns, numbers = amounts.indices.tolist(), amounts.data.tolist()
    spans = (slice(*span) for span in pairwise(amounts.indptr.tolist()))
    return [
        "",
        Path(__file__).with_name("standalone_pool.py").read_text("ascii"),
        "",
        f"CONSTANTS = {[own.tolist() for own in digest.constants]}",
        f"POOL = lambda places: {digest.rule}(pooled([AMOUNTS[i] for i in places]), *CONSTANTS)",
        "AMOUNTS = [",
        *(f"    {dict(zip(columns[span], numbers[span], strict=True))}," for span in spans),
        "]",
    ]


def _pooling_records(tree: Tree, rows: Ints) -> list[tuple[Any, ...]]:
    """A leaf's value is its place in the amounts. No row stops at a split, or is shared out."""
    flat = flatten(tree)
    records = []
    for row, children, (_, _, tests, fallback) in zip(
        rows.tolist(), flat.children, _records(tree), strict=True
    ):
        if children and not isinstance(fallback, int):
            fallback = children[first_best(flat.weight[children])]
        records.append((row, None, tests, fallback))
    return records


def _test(question: Question, children: range) -> tuple[Any, ...]:
    match question:
        case Cut(feature, threshold, below, above):
            tested = feature.terms if isinstance(feature, Linear) else feature
            return tested, threshold, children[below], children[above]
        case Grouping(feature):
            return feature, {level: children[i] for level, i in question.branches().items()}
        case _:
            assert_never(question)


def _fallback(flat: FlatTree, position: int) -> int | dict[int, float] | None:
    node, children = flat.nodes[position], flat.children[position]
    route = None if isinstance(node, Leaf) else node.last_resort
    if route == "fractional":
        return {child: flat.shares[child].item() for child in children if flat.shares[child]}
    return None if route is None else children[route]
