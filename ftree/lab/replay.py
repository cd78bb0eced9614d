"""Finding where a node of a fitted tree was grown, and growing down to it again."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import attrs
import numpy as np

from ftree.conventions import Ints, name_of
from ftree.data import Table, training_table
from ftree.display import wording
from ftree.grow import root_level
from ftree.lab.reasons import Account, Reason
from ftree.lab.trace import follow, stages_of
from ftree.recipes import Recipe
from ftree.split import Candidates
from ftree.split.descent import descend
from ftree.split.level import Level
from ftree.split.pipelines import run_stage
from ftree.tree import Leaf, Node, Path, Tree, fold, walk, with_children
from ftree.tree.edit import node_at
from ftree.tree.queries import features_of


def why(
    data: Any, target: Any, recipe: Recipe, path: Sequence[int] = (), **options: Any
) -> Account:
    """Explain the node at `path` of `fit(data, target, recipe, **options)`, by default the root.

    >>> import ftree
    >>> data = {"hours": [1, 2, 7, 9], "seat": [1, 3, 2, 4], "passed": [False, False, True, True]}
    >>> print(why(data, "passed", ftree.id3()))
    The root (4 rows) splits on hours.
    feature  best split   score  dropped by
    hours    <= 4.5           1
    seat     <= 1.5      0.3113  best()
    """
    if isinstance(data, Tree):
        raise TypeError(
            "why grows the tree again, so it takes the arguments of fit and not a tree: "
            "call why(data, target, recipe, path)"
        )
    if not isinstance(recipe, Recipe):
        raise TypeError(
            f"why replays one pipeline, so recipe must be a Recipe, got {name_of(recipe)}; pass "
            "ftree.cart(), ftree.c45(), ftree.id3() or your own, and a path in that recipe's tree. "
            "A tree of default() or optimal() has no such pipeline, but ftree.explain reads it"
        )
    options["task"] = options.get("task") or recipe.task
    table = training_table(data, target, **options)
    tree, growths = _fit_with_origins(recipe, table)
    line = _line_to(tree, path)
    path = tuple(map(int, path))
    growth, grown_path = _origin(line, path, growths)
    grown_line = _line_to(growth.tree, grown_path)
    node, grown = line[-1], grown_line[-1]
    features, steps = features_of(tree), stages_of(recipe.split)
    conditions = tuple(
        f"{wording.label(split.feature)} {wording.conditions(split, features[split.feature], 4)[i]}"
        for split, i in zip(line, path, strict=False)
    )
    plain_node = fold(node, lambda n, children: _named(with_children(n, children), str))
    facts = path, conditions, plain_node, grown_path, grown, tuple(name for name, _ in steps)
    if not grown.summary.weight:
        return Account(_reason(node, grown, "empty"), *facts)

    level, position, winner = _replay(recipe, table, growth.rows, grown_line, grown_path)
    if not level.open[position]:
        closed: Reason = "under one row" if level.impure[position] else "pure"
        return Account(_reason(node, grown, closed), *facts, place=(level, position))
    columns, stage = follow(steps, level, position, winner)
    reason = _reason(node, grown, "dropped" if stage else "no split")
    stage = stage if reason == "dropped" else None
    return Account(reason, *facts, columns, stage, place=(level, position))


def _reason(node: Any, grown: Any, as_grown: Reason) -> Reason:
    if isinstance(node, Leaf):
        return as_grown if isinstance(grown, Leaf) else "pruned"
    same = all(
        getattr(node, f, 0) == getattr(grown, f, 0) for f in ("feature", "threshold", "groups")
    )
    return "split" if same else "rewritten"


class _Growth(NamedTuple):
    tree: Tree
    rows: Ints


class _Origin(str):
    """A feature's name that says which grown split bore it.

    Pruners copy, raise and regrow splits, and equal tests occur all over a tree, so no comparison
    afterwards could tell where one came from.
    """

    growth: _Growth
    node: Node


def _named(node: Node, kind: Any) -> Any:
    return node if isinstance(node, Leaf) else attrs.evolve(node, feature=kind(node.feature))


def _fit_with_origins(recipe: Recipe, table: Table) -> tuple[Tree, list[_Growth]]:
    """Return the recipe's tree, and each tree that was grown on the way."""
    training, growths = recipe.training(table), []

    def regrow(rows: Ints) -> Tree:
        growths.append(growth := _Growth(training.regrow(rows), rows))

        def mark(split: Node, children: list[Node]) -> Node:
            marked: Node = _named(with_children(split, children), _Origin)
            if not isinstance(marked, Leaf):
                vars(marked.feature).update(growth=growth, node=split)
            return marked

        return attrs.evolve(growth.tree, root=fold(growth.tree.root, mark))

    tree = regrow(np.arange(len(table)))
    if recipe.prune is not None:
        tree = recipe.prune(tree, attrs.evolve(training, regrow=regrow))
    return tree, growths


def _line_to(tree: Tree, path: Sequence[int]) -> list[Any]:
    """Return the nodes from the root to a path."""
    node_at(tree, path)
    return list(accumulate(path, lambda node, step: node.children[step], initial=tree.root))


def _origin(line: list[Any], path: Path, growths: list[_Growth]) -> tuple[_Growth, Path]:
    """Return the tree in which the last node of a line was grown, and its path there."""
    marks = [
        (i, n.feature) for i, n in enumerate(line) if n.children and type(n.feature) is _Origin
    ]
    if marks:
        depth, mark = marks[-1]
        growth, split = mark.growth, mark.node
    else:
        growth = next((g for g in growths if g.tree.root.summary == line[0].summary), growths[0])
        depth, split = 0, growth.tree.root
    found = next(at for at, node in walk(growth.tree) if node is split)
    for above, step in zip(line[depth:], path[depth:], strict=False):
        if _reason(above, split, "pure") != "split":
            raise ValueError(f"the node at {path} was never grown: the pruner made its parent")
        found, split = (*found, step), split.children[step]
    return growth, found


def _replay(
    recipe: Recipe, table: Table, rows: Ints, line: list[Any], path: Path
) -> tuple[Level, int, int | None]:
    """Return the level of a grown node, its position there, and the column that it splits on."""
    level, node = root_level(recipe.problem(table), rows=rows), 0
    for grown, step in zip(line, (*path, None), strict=True):
        chosen = run_stage(recipe.split, Candidates.at_level(level))
        chosen = chosen.where(chosen.proposed)
        ours = chosen.where(chosen.node == node)
        same_rows = np.isclose(level.totals.weight[node], grown.summary.weight)
        if not same_rows or list(ours.feature) != ([grown.feature] if grown.children else []):
            raise ValueError(
                f"{name_of(recipe.split)} chose differently when run again, so it cannot be "
                "replayed; give its random stages a seed, and let none keep state"
            )
        if step is not None:
            level = descend(chosen)
            assert level.above is not None
            # Of a multiway split's children, only those with rows are in the next level.
            filled = level.above.levels.get(int(chosen.node.searchsorted(node)))
            node = int(level.above.children[node]) + (filled.index(step) if filled else step)
    return level, node, int(ours.column[0]) if len(ours) else None
