"""Finding where a node of a fitted tree was grown, and growing down to it again."""

from collections.abc import Sequence
from typing import NamedTuple, Unpack

import attrs
import numpy as np

from ftree.auto.recipe import default, textbook_case
from ftree.conventions import Ints, name_of
from ftree.data import ColumnsOrValues, Data, Table, TableOptions
from ftree.data.evidence import FEW_ROWS
from ftree.display import wording
from ftree.display.conditions import phrases_of
from ftree.fitting import table_for
from ftree.grow import grow, root_frontier
from ftree.lab.reasons import Account, Place, Reason
from ftree.lab.trace import follow, named_steps
from ftree.prune import Training
from ftree.recipes import Recipe
from ftree.recipes.learner import Learner
from ftree.search.entries import Entries
from ftree.tree import Leaf, Model, Node, Path, Tree, node_at, preorder, walk
from ftree.tree.paths import lineage

_DEPTHS_KEPT = 8  # from one growing; each holds on to its rows


def why(
    data: Data,
    target: ColumnsOrValues,
    recipe: Recipe | default,
    path: Sequence[int] = (),
    **options: Unpack[TableOptions],
) -> Account:
    """Explain the node at `path` of `fit(data, target, recipe, **options)`, by default the root.

    Args:
        data: The table, in any form that `fit` takes.
        target: The name of the column to predict, several names, or the values.
        recipe: A greedy recipe, such as `id3()`, `c45()` or `cart()`. It is fitted again.
            `default()` will do where it grows C4.5's tree, for classes in under 25 rows.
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
        Why the node is a split or a leaf, and how each column scored there. It prints as the
        textbook's table.

    >>> import ftree
    >>> data = {"hours": [1, 2, 7, 9], "seat": [1, 3, 2, 4], "passed": [False, False, True, True]}
    >>> print(why(data, "passed", ftree.id3()))
    The root (4 rows) splits on hours.
    feature     branch  rows  False  True  entropy   gain  outcome
    (all rows)             4      2     2    1.000
    hours       <= 4.5     2      2     0    0.000  1.000  best
                > 4.5      2      0     2    0.000
    seat        <= 1.5     1      1     0    0.000  0.311
                > 1.5      3      1     2    0.918
    gain = entropy of all rows - sum of (branch's share of the rows * its entropy)
    Of the splits that are left, the highest gain wins, and the earlier column on a tie.
    """
    if isinstance(data, Model):
        raise TypeError(
            "why grows the tree again, so it takes the arguments of fit and not a tree or a "
            "forest: call why(data, target, recipe, path)"
        )
    source = None
    if isinstance(recipe, Recipe | default):
        source = greedy_source(recipe, table_for([recipe], data, target, **options))
    if source is None:
        raise TypeError(
            f"why replays one pipeline, so recipe must be a Recipe, got {name_of(recipe)}; pass "
            "ftree.cart(), ftree.c45(), ftree.id3() or your own, and a path in that recipe's tree. "
            "optimal() and forest() have no such pipeline, and default() only for classes in "
            f"under {FEW_ROWS} rows"
        )
    return Replay(source).account(path)


class Source(NamedTuple):
    """The recipe and rows that choose a tree's splits, and the `tree` if it is not their own."""

    recipe: Recipe
    table: Table
    tree: Tree | None = None


def greedy_source(learner: Learner[Model], table: Table) -> Source | None:
    """Return what chooses the splits of a learner's tree, or None if no one pipeline does."""
    if isinstance(learner, Recipe):
        return Source(learner, table)
    if isinstance(learner, default) and (textbook := textbook_case(learner, table)):
        return Source(*textbook, learner.fit(table))
    return None


class Replay:
    """A tree that is grown again, to account for any of its nodes."""

    def __init__(self, source: Source) -> None:
        self._recipe = source.recipe
        own, growths = _fit(source.recipe, source.table)
        self._tree = tree = source.tree or own
        self._growth = max(growths, key=lambda growth: _likeness(tree.root, growth.tree.root))
        self._chosen: dict[int, Entries] = {}  # by depth

    def paths(self) -> list[Path]:
        """Return those of all the tree's nodes, a depth at a time."""
        return sorted((path for path, _ in walk(self._tree)), key=len)

    def account(self, path: Sequence[int]) -> Account:
        tree, growth = self._tree, self._growth
        *ancestors, node = lineage(tree, path)
        path = tuple(map(int, path))
        grown_path = _origin([*ancestors, node], path, growth.tree.root)
        grown = node_at(growth.tree, grown_path)
        steps = named_steps(self._recipe.split)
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
            steps=tuple(steps),
        )
        if not grown.summary.weight:
            return account

        if (depth := len(grown_path)) not in self._chosen:
            self._chosen |= _replay(self._recipe, growth, range(depth, depth + _DEPTHS_KEPT))
        place, winner = _locate(self._chosen[depth], grown_path)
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
        table = attrs.evolve(table, carried=training.table.carried)  # as its own parts would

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


def _replay(recipe: Recipe, grown: _Grown, depths: range) -> dict[int, Entries]:
    """Grow a tree again, and return the splits that were chosen at some depths."""
    seen: dict[int, Entries] = {}

    def keep(chosen: Entries) -> None:
        if chosen.frontier.depth in depths:
            seen[chosen.frontier.depth] = chosen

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
    return seen


def _locate(chosen: Entries, path: Path) -> tuple[Place, int | None]:
    """Return where a node was at its depth, and the column chosen there."""
    node = chosen.frontier.paths.index(path)
    winner = next(iter(chosen.column[chosen.node == node].tolist()), None)
    return Place(chosen.frontier.original or chosen.frontier, node), winner
