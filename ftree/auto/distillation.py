"""One small tree that imitates a committee.

A greedy tree chooses its deeper splits from few rows, and so partly by chance. A committee can
label as many rows as the tree needs (the "born again" trees of Breiman and Shang, 1996).
"""

import math

import attrs
import numpy as np

from ftree import split
from ftree.arrays import midpoints, sums_by
from ftree.auto.committee import Verdict, binary_splits, consult_committee, largeness
from ftree.auto.subjects import Evidence
from ftree.conventions import Floats
from ftree.data import Table
from ftree.objectives.usual import BY_TASK
from ftree.prediction import predictor_of
from ftree.prediction.resummary import resummarise
from ftree.prune.complexity import cut_at_price, path_under, unit_of_cp
from ftree.prune.shrinkage import with_estimates
from ftree.recipes.recipe import Recipe
from ftree.split import Candidates
from ftree.tree import FlatTree, Node, ThresholdSplit, Tree, flatten, fold, with_children
from ftree.tree.model import with_root

MEMBERS = 60
INVENTED_ROWS = 10_000
_MEMBERS_SHRINK, _REAL_ROWS_SHRINK = 0.3, 0.4  # as these powers of a table's largeness
WIDE = 100
"""Beyond this many classes or columns, fewer rows are invented."""

LEAF_PRICE = 0.9
"""What a leaf must save, as a multiple of what luck would."""

LOCAL_LEAF_PRICE = 0.6
"""The same, with luck judged by the noise in the leaf's own rows."""

LEAST_LEAF_PRICE = 1e-4
"""What a leaf must save on any number of rows, as a share of all that the committee explains."""

DOUBLING_PRICE = 0.015
"""What twice as many leaves must save, as a share of all that the committee explains."""

COMMITTEE_ROWS = 60
"""How many real rows the committee's belief about a leaf is worth, where all is noise."""


@attrs.frozen
class Limits:
    max_depth: float
    max_leaves: float
    min_leaf: float


def distil(table: Table, evidence: Evidence, limits: Limits, rng: np.random.Generator) -> Tree:
    """Return a tree whose tests follow the committee, and whose summaries count the table."""
    # These keep the time within a few times that of one greedy tree, however large the table.
    for_classes = math.sqrt(WIDE / max(WIDE, table.class_offsets[-1]))
    for_columns = math.sqrt(WIDE / max(WIDE, table.x.shape[1]))
    real = table.x[
        evidence.draw(math.ceil(len(evidence) / largeness(evidence) ** _REAL_ROWS_SHRINK), rng)
    ]
    invented = _invent_rows(table, real, int(INVENTED_ROWS * for_classes * for_columns), rng)
    x = np.asfortranarray(np.vstack([real, invented]))
    members = max(6, round(MEMBERS * for_classes / largeness(evidence) ** _MEMBERS_SHRINK))
    verdict = consult_committee(table, evidence, x, members, rng)
    # As with Schwarz's criterion, more subjects must give more proof.
    proof = math.sqrt(math.log(1 + evidence.subjects / 15))
    if verdict.certainty < proof or verdict.explained <= 0:
        limits = attrs.evolve(limits, max_depth=0)
    student = _imitate(table, x, verdict, limits, len(real), min(len(real), evidence.subjects))
    objective = BY_TASK[table.task]
    counted = resummarise(student, table, objective)
    mended = _without_light_branches(counted, limits.min_leaf)
    tree = _cut_to_size(mended, x, verdict, limits.max_leaves)
    if mended is not counted:  # the rows of the light branches now reach other nodes
        tree = resummarise(tree, table, objective)
    return _blend(_centre_thresholds(tree), x, verdict)


def _invent_rows(table: Table, real: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Return rows near the real ones: half with every cell moved a little, half with a few far.

    A cell moves in rank, so that it keeps to the values that its column really has.
    """
    x = real[rng.integers(len(real), size=count)]
    slightly = np.arange(count) % 2 == 0
    for cells, column, feature in zip(x.T, real.T, table.schema.features, strict=True):
        moved = rng.random(count) < np.where(slightly, 0.1, 0.25)
        if feature.kind == "nominal":
            cells[moved] = rng.choice(column, moved.sum())
        elif len(known := np.sort(column[column == column])):
            rank = rng.uniform(known.searchsorted(cells), known.searchsorted(cells, "right"))
            far = (rng.uniform(0, len(known), count) - rank) * rng.random(count) * moved
            rank += np.where(slightly, rng.normal(0, 0.06 * len(known), count), far)
            rank = len(known) - np.abs(len(known) - np.abs(rank))  # rebound from both ends
            np.copyto(cells, known.take(rank.astype(int), mode="clip"), where=cells == cells)
    return x


def _imitate(
    table: Table, x: Floats, verdict: Verdict, limits: Limits, real: int, subjects: int
) -> Tree:
    """Grow a tree on the beliefs, as far as any leaf could pay.

    The rows `x` stem from so many `real` rows, of so many `subjects`.
    """
    beliefs = verdict.beliefs
    in_bits = bool(table.classes)

    def could_pay(c: Candidates) -> Candidates:
        squares = c.impurity() * c.weight / len(x)
        return c.where((squares > _leaf_price(verdict)) & (c.depth < limits.max_depth))

    asked = limits.min_leaf / table.weight.sum()
    stages = split.pipeline(
        could_pay,
        split.min_leaf(max(10, len(x) / real, len(x) * asked)),
        binary_splits(len(x) / subjects, in_bits),
    )
    schema = attrs.evolve(table.schema, targets=_unused_names(table, beliefs.shape[1]))
    recipe = Recipe(
        stages, "best_side", statistics=(lambda rows: beliefs[rows.index]) if in_bits else None
    )
    return recipe.fit(Table(schema, (), x, np.ascontiguousarray(beliefs), np.ones(len(x))))


def _luck(verdict: Verdict) -> float:
    """Return the share of the noise that one more leaf would seem to remove by chance.

    With very many classes no one leaf saves much, so the share is capped to let each have leaves.
    """
    for_each_class = verdict.explained / verdict.beliefs.shape[1] / (verdict.noise or 1)
    return min(1 / verdict.independent_rows, for_each_class / 4)


def _leaf_price(verdict: Verdict) -> float:
    return max(LEAF_PRICE * verdict.noise * _luck(verdict), LEAST_LEAF_PRICE * verdict.explained)


def _unused_names(table: Table, count: int) -> list[str]:
    longest = max((feature.name for feature in table.schema.features), key=len)
    return [f"{longest} {i}" for i in range(count)]


def _without_light_branches(tree: Tree, least: float) -> Tree:
    """Put the heavier branch in place of a split whose other has too few real rows, or none."""

    def mend(node: Node, children: list[Node]) -> Node:
        weights = [child.summary.weight for child in node.children]
        if weights and (min(weights) < least or not min(weights)):
            return children[weights.index(max(weights))]
        return with_children(node, children)

    return with_root(tree, fold(tree, mend))


def _cut_to_size(tree: Tree, x: Floats, verdict: Verdict, max_leaves: float) -> Tree:
    """Keep the subtree that saves most after paying for its leaves, and for each doubling."""
    flat = flatten(tree)
    # A split is credited only with what both the committee and the real rows see in it.
    believed = _savings(flat, *_node_beliefs(tree, x, verdict))
    saved = np.minimum(believed, _savings(flat, flat.weight, flat.estimates))
    # Luck is greater where the rows are noisier than most, as where a rare event gathers.
    noise = sums_by(flat.parent[1:], _squared_errors(flat)[1:], len(flat)) / flat.weight
    surcharge = (LOCAL_LEAF_PRICE * noise * _luck(verdict) - _leaf_price(verdict)).clip(0)
    risks = _add_up(flat, saved - surcharge)
    # Where there is hardly any noise, the last mistakes are worth mending.
    doubling = min(DOUBLING_PRICE * verdict.explained, verdict.noise / 4)
    step = min(
        (step for step in path_under(flat, risks) if step.leaves <= max_leaves),
        key=lambda step: (
            step.risk + _leaf_price(verdict) * step.leaves + doubling * math.log2(step.leaves)
        ),
    )
    return cut_at_price(tree, risks, step.cp * unit_of_cp(risks))


def _node_beliefs(tree: Tree, x: Floats, verdict: Verdict) -> tuple[Floats, Floats]:
    """Return how many of the rows reach each node, and the mean of the beliefs about them."""
    predictor = predictor_of(tree)
    flat = predictor.flat
    ends = predictor.last_nodes(x)
    sums = np.zeros(flat.estimates.shape)
    np.add.at(sums, ends, verdict.beliefs)
    count = _add_up(flat, np.bincount(ends, minlength=len(flat)).astype(np.float64))[:, None]
    means = np.divide(_add_up(flat, sums), count, out=flat.estimates.copy(), where=count > 0)
    return count[:, 0], means


def _savings(flat: FlatTree, weight: Floats, estimates: Floats) -> Floats:
    """Return the mean squared error that each split removes."""
    changes = ((estimates - estimates[flat.parent]) ** 2).sum(1)
    return sums_by(flat.parent, weight / weight[0] * changes, len(flat))


def _squared_errors(flat: FlatTree) -> Floats:
    """Return each node's sum of squared distances from its rows' targets to its estimate."""
    if not flat.answer.classes:
        return flat.risk
    return np.asarray((flat.counts * (1 - flat.estimates)).sum(1))


def _add_up(flat: FlatTree, amounts: Floats) -> Floats:
    """Return the total over each node's subtree."""
    totals = amounts.copy()
    for nodes in reversed(list(flat.by_depth())):
        np.add.at(totals, flat.parent[nodes], totals[nodes].copy())
    return totals


def _centre_thresholds(tree: Tree) -> Tree:
    """Move each threshold halfway between its neighbours, as growing puts it."""

    def centred(node: Node, children: list[Node]) -> Node:
        node = with_children(node, children)
        if isinstance(node, ThresholdSplit) and node.neighbours:
            return attrs.evolve(node, threshold=midpoints(*np.array(node.neighbours)))
        return node

    return with_root(tree, fold(tree, centred))


def _blend(tree: Tree, x: Floats, verdict: Verdict) -> Tree:
    """Average each node's own estimate with the committee's, the more so the noisier they are."""
    flat = flatten(tree)
    if len(flat) == 1:
        return tree
    own = flat.estimates
    _, believed = _node_beliefs(tree, x, verdict)
    rows = flat.weight[:, None] / flat.weight[0] * verdict.independent_rows
    errors = _squared_errors(flat)
    worth = COMMITTEE_ROWS * math.sqrt(errors[flat.width == 0].sum() / errors[0])
    estimates = own + (believed - own) * worth / (rows + worth)
    if tree.classes:  # a quarter of a row like the root's, so that no class is ruled out
        estimates += (own[0] - estimates) * 0.25 / (rows + worth + 0.25)
    estimates[0] = own[0]
    return with_estimates(tree, estimates)
