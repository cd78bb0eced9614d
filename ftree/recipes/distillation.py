"""One small tree that imitates a committee of randomised trees.

A greedy tree chooses its deeper splits from few rows, and so partly by chance. A committee can
label as many rows as the tree needs (the "born again" trees of Breiman and Shang, 1996).
"""

import math

import attrs
import numpy as np

from ftree import prune, split
from ftree.conventions import Floats, Ints
from ftree.criteria import information_gain
from ftree.data import Table
from ftree.engine.sorting import midpoints
from ftree.objectives.usual import BY_TASK
from ftree.prediction import predictor_of
from ftree.prediction.resummary import resummarise
from ftree.recipes.recipe import Recipe
from ftree.recipes.refinement import refine
from ftree.tree import Node, ThresholdSplit, Tree, fold, with_children
from ftree.tree.model import tested_features, with_root

MEMBERS = 30
MEMBER_ROWS = 2_500
INVENTED_ROWS = 10_000
REFINEMENTS = 2
LEAF_PRICE = 0.08
"""What a leaf must save, in standard deviations of the committee's count of errors."""

_LABELS = BY_TASK["classification"]


def distil(table: Table, greedy: Tree, limits: split.Stage, seed: int) -> Tree:
    """Return a tree whose tests follow the committee. Its summaries are of invented rows."""
    rng, sample = np.random.default_rng(seed), _without_idle_codes(_unweighted(table), greedy)
    x = np.asfortranarray(np.vstack([sample.x, _invent_rows(sample, rng)]))
    beliefs, error_rate = _consult_committee(sample, x, rng)
    price = LEAF_PRICE * math.sqrt(len(sample) * max(error_rate, 0.01))

    # The tree grows on each row's likeliest class, and is judged on every class that it may have.
    copies, (rows, classes) = len(x) / len(sample), beliefs.nonzero()
    taught = _labelled(table, x, beliefs.argmax(1), np.ones(len(x)))
    believed = _labelled(table, x[rows], classes, beliefs[rows, classes] / copies)
    tree = _charge(
        resummarise(_student(limits, copies).fit(taught), believed, _LABELS), 0.7 * price
    )
    for _ in range(REFINEMENTS):
        tree = resummarise(refine(tree, taught, beliefs), believed, _LABELS)
    return _charge(tree, price)


def _labelled(like: Table, x: Floats, classes: Ints, weight: Floats) -> Table:
    return Table(like.schema, like.classes, x, classes.astype(np.uint16)[:, None], weight)


def _member(seed: int, extreme: bool) -> Recipe:
    stages = split.pipeline(
        split.min_split(4),
        split.sample_columns(0.5 if extreme else 1 / 3, seed),
        *([split.random_cuts(seed)] if extreme else []),
        split.thresholds(information_gain, node_best=True),
        split.one_against_rest(information_gain),
        split.score(information_gain),
        split.best(),
    )
    return Recipe(stages, "best_side")


def _student(limits: split.Stage, copies: float) -> Recipe:
    stages = split.pipeline(
        limits,
        split.min_leaf(max(3, copies / 2)),
        split.thresholds(information_gain, node_best=True),
        split.subsets(information_gain),
        split.score(information_gain),
        split.best(),
    )
    return Recipe(stages, "best_side", prune.collapse())


def _consult_committee(table: Table, x: Floats, rng: np.random.Generator) -> tuple[Floats, float]:
    """Return its class probabilities for `x`, which starts with the table's rows, and its error
    rate on those among the members that did not see them.

    Half is a random forest, on bootstrap samples, and half extremely randomised trees.
    """
    votes = np.zeros((len(x), len(table.classes[0])))
    unseen_votes = np.zeros_like(votes[: len(table)])
    for extreme in [False, True] * (MEMBERS // 2):
        size = min(int(len(table) * (0.85 if extreme else 1)), MEMBER_ROWS)
        rows = rng.choice(len(table), size, replace=not extreme)
        member = _member(int(rng.integers(2**31)), extreme).fit(table.take(rows))
        vote = predictor_of(member).estimates(x)
        votes += vote
        vote[rows] = 0
        unseen_votes += vote[: len(table)]
    wrong = (unseen_votes.argmax(1) != table.y[:, 0])[unseen_votes.any(1)]
    # Randomised members disagree more than the committee errs, so squaring sharpens their votes.
    beliefs = votes**2 / (votes**2).sum(1, keepdims=True)
    return beliefs * (beliefs >= 0.005), float(wrong.mean())


def _unweighted(table: Table) -> Table:
    """Return copies in place of weights, sorted, so that row order changes nothing drawn."""
    order = np.lexsort([*table.x.T, table.y[:, 0]])
    ends = table.weight[order].cumsum()
    copies = table.take(order[ends.searchsorted(np.arange(0.5, ends[-1]))])
    return attrs.evolve(copies, weight=np.ones(len(copies)))


def _without_idle_codes(table: Table, greedy: Tree) -> Table:
    """Blank the columns that a committee would learn by heart: those with more levels than rows a
    level, unless the greedy tree, which pays for its levels, found them worth the price."""
    used, features = tested_features(greedy), enumerate(table.schema.features)
    idle = [
        f.kind == "nominal" and len(f.levels) ** 2 > len(table) and i not in used
        for i, f in features
    ]
    return attrs.evolve(table, x=np.where(idle, np.nan, table.x))


def _invent_rows(table: Table, rng: np.random.Generator) -> Floats:
    """Return rows near the table's: half with every cell moved a little, half with a few moved far.

    A cell moves in rank, so that it keeps to the values that its column really has.
    """
    count = INVENTED_ROWS
    x, slightly = table.x[rng.integers(len(table), size=count)], np.arange(count) % 2 == 0
    for cells, column, feature in zip(x.T, table.x.T, table.schema.features, strict=True):
        moved = rng.random(count) < np.where(slightly, 0.1, 0.25)
        if feature.kind == "nominal":
            cells[moved] = rng.choice(column, moved.sum())
        elif len(known := np.sort(column[column == column])):
            rank = rng.uniform(known.searchsorted(cells), known.searchsorted(cells, "right"))
            far = (rng.uniform(0, len(known), count) - rank) * rng.random(count) * moved
            rank += np.where(slightly, rng.normal(0, 0.06 * len(known), count), far)
            np.copyto(cells, known.take(rank.astype(int), mode="clip"), where=cells == cells)
    return x


def _charge(tree: Tree, price: float) -> Tree:
    """Prune the leaves that save less risk than this."""
    return prune.cost_complexity(price / (tree.root.summary.risk or 1))(tree)


def centre_thresholds(tree: Tree) -> Tree:
    """Move each threshold halfway between its neighbours, as growing puts it."""

    def centred(node: Node, children: list[Node]) -> Node:
        node = with_children(node, children)
        if isinstance(node, ThresholdSplit) and node.neighbours:
            return attrs.evolve(node, threshold=midpoints(*np.array(node.neighbours)))
        return node

    return with_root(tree, fold(tree, centred))
