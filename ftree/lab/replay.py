"""Finding where a node of a fitted tree was grown, and growing down to it again."""

from collections.abc import Sequence
from typing import NamedTuple, Unpack

import attrs
import numpy as np

from ftree.conventions import Ints, name_of
from ftree.data import ColumnsOrValues, Data, Table, TableOptions
from ftree.display import wording
from ftree.display.conditions import phrases_of
from ftree.fitting import table_for
from ftree.grow import grow, root_frontier
from ftree.lab.reasons import Account, Place, Reason
from ftree.lab.trace import follow, named_steps
from ftree.prune import Training
from ftree.recipes import Recipe
from ftree.search.entries import Entries
from ftree.tree import Leaf, Model, Node, Path, Tree, node_at, preorder, walk
from ftree.tree.paths import lineage


def why(
    data: Data,
    target: ColumnsOrValues,
    recipe: Recipe,
    path: Sequence[int] = (),
    **options: Unpack[TableOptions],
) -> Account:
    """Explain the node at `path` of `fit(data, target, recipe, **options)`, by default the root.

    Args:
        data: The table, in any form that `fit` takes.
        target: The name of the column to predict, several names, or the values.
        recipe: A greedy recipe, such as `id3()`, `c45()` or `cart()`. It is fitted again.
        path: The positions of the children that lead from the root to the node, as `walk` gives.
        **options: Any of the keywords below, which are those of `fit`.

    Keyword Args:
        weights: A column's name, or a weight for each row.
        counts: A column's name, or how many rows each row stands for.
        groups: A column's name, or a value for each row. Rows with one value belong together.
        nominal: The columns whose values are levels, whatever they hold.
        ordered: The levels of each ordered column, from low to high.
        ignore: The columns that are no features.
        task: "classification" or "regression", where the target leaves that open.

    Returns:
        Why the node is a split or a leaf, and how each column scored there. It prints as a table.

    >>> import ftree
    >>> data = {"hours": [1, 2, 7, 9], "seat": [1, 3, 2, 4], "passed": [False, False, True, True]}
    >>> print(why(data, "passed", ftree.id3()))
    The root (4 rows) splits on hours.
    feature  best split   score  dropped by
    hours    <= 4.5           1
    seat     <= 1.5      0.3113  best()
    """
    if isinstance(data, Model):
        raise TypeError(
            "why grows the tree again, so it takes the arguments of fit and not a tree or a "
            "forest: call why(data, target, recipe, path)"
        )
    if not isinstance(recipe, Recipe):
        raise TypeError(
            f"why replays one pipeline, so recipe must be a Recipe, got {name_of(recipe)}; pass "
            "ftree.cart(), ftree.c45(), ftree.id3() or your own, and a path in that recipe's tree. "
            "A tree of default(), optimal() or forest() has no such pipeline, but ftree.explain "
            "reads it"
        )
    table = table_for([recipe], data, target, **options)
    tree, growths = _fit(recipe, table)
    *ancestors, node = lineage(tree, path)
    path = tuple(map(int, path))
    growth = max(growths, key=lambda growth: _likeness(tree.root, growth.tree.root))
    grown_path = _origin([*ancestors, node], path, growth.tree.root)
    grown = node_at(growth.tree, grown_path)
    steps = named_steps(recipe.split)
    account = Account(
        reason=_reason(node, grown, "empty"),
        path=path,
        conditions=tuple(
            f"{wording.label(split.feature)} {phrases_of(split, tree.schema)[step].text(4)}"
            for split, step in zip(ancestors, path, strict=True)
            if not isinstance(split, Leaf)
        ),
        node=node,
        grown_path=grown_path,
        grown=grown,
        stages=tuple(step.name for step in steps),
    )
    if not grown.summary.weight:
        return account

    place, winner = _replay(recipe, growth, grown_path)
    if not place.frontier.open[place.node]:
        closed: Reason = "under one row" if place.frontier.impure[place.node] else "pure"
        return attrs.evolve(account, reason=_reason(node, grown, closed), place=place)
    columns, stage = follow(steps, place.frontier, place.node, winner)
    unsplit: Reason = "dropped" if stage else "no split"
    reason = _reason(node, grown, unsplit if winner is None else "no room")
    stage = stage if reason == "dropped" else None
    return attrs.evolve(account, reason=reason, columns=columns, stage=stage, place=place)


def _reason(node: Node, grown: Node, as_grown: Reason) -> Reason:
    if isinstance(node, Leaf):
        return as_grown if isinstance(grown, Leaf) else "pruned"
    return "split" if _ask_the_same(node, grown) else "rewritten"


def _ask_the_same(one: Node, other: Node) -> bool:
    return one.questions[:1] == other.questions[:1]


class _Grown(NamedTuple):
    tree: Tree
    table: Table
    rows: Ints


def _fit(recipe: Recipe, table: Table) -> tuple[Tree, list[_Grown]]:
    """Return the recipe's tree, and each tree that was grown on the way."""
    growths: list[_Grown] = []

    def watched(table: Table) -> Training:
        training = recipe.training(table)

        def regrow(rows: Ints) -> Tree:
            growths.append(_Grown(training.regrow(rows), table, rows))
            return growths[-1].tree

        return attrs.evolve(training, regrow=regrow, part=lambda rows: watched(table.take(rows)))

    training = watched(table)
    tree = training.regrow(np.arange(len(table)))
    return (tree if recipe.prune is None else recipe.prune(tree, training)), growths


def _likeness(pruned: Node, grown: Node) -> tuple[bool, ...]:
    """Rank the trees that a pruner may have started from."""
    same_weight = bool(np.isclose(pruned.summary.weight, grown.summary.weight))
    return same_weight, _asks_within(pruned, grown), pruned.summary == grown.summary


def _asks_within(pruned: Node, grown: Node) -> bool:
    """Say whether every split of one subtree occurs in another."""
    available = {node.questions[:1] for node in preorder(grown)}
    return all(node.questions[:1] in available for node in preorder(pruned))


def _origin(line: list[Node], path: Path, grown: Node) -> Path:
    """Return where in a grown tree the last node of a pruned tree's line comes from."""
    found: list[int] = []
    for node, step in zip(line, (*path, None), strict=True):
        if node.children and not _ask_the_same(node, grown):
            below, grown = _raised(node, grown)
            found += below
        if step is None:
            break
        if not _ask_the_same(node, grown):
            raise ValueError(f"the node at {path} was never grown: the pruner made its parent")
        found.append(step)
        grown = grown.children[step]
    return tuple(found)


def _raised(split: Node, grown: Node) -> tuple[Path, Node]:
    """Return the descendant of a grown node that a split was raised from, or else that node.

    The same question may be asked all over a tree. Raising takes a split with its subtrees, and
    from the largest branch.
    """
    sources = [
        (below, source)
        for below, source in walk(grown)
        if _ask_the_same(split, source) and all(map(_asks_within, split.children, source.children))
    ]
    weights = [source.summary.weight for _, source in sources]
    return sources[len(weights) - 1 - int(np.argmax(weights[::-1]))] if sources else ((), grown)


def _replay(recipe: Recipe, grown: _Grown, path: Path) -> tuple[Place, int | None]:
    """Grow a tree again. Return where one of its nodes was, and the column chosen there."""
    seen: list[Entries] = []

    def keep(chosen: Entries) -> None:
        if chosen.frontier.depth == len(path):
            seen.append(chosen)

    (again,) = grow(
        root_frontier(recipe.growth(grown.table), rows=grown.rows), recipe.split, observer=keep
    )
    if [node.questions for node in preorder(again.root)] != [
        node.questions for node in preorder(grown.tree.root)
    ]:
        raise ValueError(
            f"{name_of(recipe.split)} chose differently when run again, so it cannot be "
            "replayed; give its random stages a seed, and let none keep state"
        )
    (chosen,) = seen
    node = chosen.frontier.paths.index(path)
    winner = next(iter(chosen.column[chosen.node == node].tolist()), None)
    return Place(chosen.frontier.original or chosen.frontier, node), winner
