"""One small tree that imitates a committee.

A greedy tree chooses its deeper splits from few rows, and so partly by chance. A committee can
label as many rows as the tree needs (the "born again" trees of Breiman and Shang, 1996).
"""

import math

import attrs
import numpy as np

from ftree import split
from ftree.arrays import midpoints, sums_by
from ftree.auto.forest_committee import consult_forest
from ftree.auto.invention import rows_to_label, thrift
from ftree.auto.splits import binary_splits
from ftree.auto.subjects import Evidence
from ftree.auto.usual_committee import consult_two_forests
from ftree.auto.verdict import Verdict
from ftree.conventions import Floats
from ftree.data import Members, Table
from ftree.objectives import Objective, probabilities
from ftree.prediction import predictor_of
from ftree.prediction.resummary import resummarise
from ftree.prune.complexity import cut_at_price, path_under, unit_of_cp
from ftree.prune.shrinkage import with_estimates
from ftree.recipes.monotonic import Directions
from ftree.recipes.recipe import Recipe
from ftree.split import Candidates
from ftree.tree import FlatTree, Node, ThresholdSplit, Tree, flatten, fold, with_children
from ftree.tree.model import with_root

MEMBERS = 60
_MEMBERS_SHRINK = 0.3  # as this power of a table's largeness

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


_BRIER = probabilities("brier")


@attrs.frozen
class Limits:
    """`min_leaf` is a share of the table's weight."""

    max_depth: float
    max_leaves: float
    min_leaf: float
    monotonic: Directions


def distil(
    objective: Objective,
    table: Table,
    evidence: Evidence,
    choosing: Table,
    limits: Limits,
    rng: np.random.Generator,
) -> Tree:
    """Return a tree whose summaries count the table.

    Its tests follow the evidence, which is that of the `choosing` rows.
    """
    x, real = rows_to_label(table, evidence, rng)
    verdict = _consult(objective, table, evidence, x, rng)
    if not _is_convincing(verdict, evidence):
        limits = attrs.evolve(limits, max_depth=0)
    in_bits = bool(table.classes) and objective.record.gives == "targets"
    tree = _imitate(table, x, verdict, limits, real, min(real, evidence.subjects), in_bits)
    judge = _BRIER if in_bits else objective  # as wrong labels are too coarse to judge a split by
    tree = resummarise(tree, choosing, judge)
    if (mended := _without_light_branches(tree, limits.min_leaf)) is not tree:
        tree = resummarise(mended, choosing, judge)
    tree = _cut_to_size(tree, x, verdict, limits.max_leaves)
    if choosing is not table:
        tree = resummarise(tree, table, judge)
    tree = _centre_thresholds(tree)
    if tree.root.summary.details.curve:  # which is its own rows', and so is what sums it up
        return tree
    believed = _node_beliefs(tree, x, verdict)
    if choosing is not table:
        believed = _at_the_level_of(flatten(tree), believed)
    estimates = _blended(tree, believed, verdict)
    if in_bits:
        tree = table.tree(tree.root, objective.record)
    return with_estimates(tree, estimates)


def _consult(
    objective: Objective, table: Table, evidence: Evidence, x: Floats, rng: np.random.Generator
) -> Verdict:
    size = MEMBERS * thrift(table.class_offsets[-1]) / evidence.largeness**_MEMBERS_SHRINK
    if objective.record.gives == "targets":
        return consult_two_forests(table, evidence, x, max(6, round(size)), rng)
    return consult_forest(objective, table, evidence, x, max(6, round(size)), rng)


def _is_convincing(verdict: Verdict, evidence: Evidence) -> bool:
    """As with Schwarz's criterion, more subjects must give more proof."""
    proof = math.sqrt(math.log(1 + evidence.subjects / 15))
    return verdict.certainty >= proof and verdict.explained > 0


def _imitate(
    table: Table,
    x: Floats,
    verdict: Verdict,
    limits: Limits,
    real: int,
    subjects: int,
    in_bits: bool,
) -> Tree:
    """Grow a tree on the beliefs, as far as any leaf could pay.

    The rows `x` stem from so many `real` rows, of so many `subjects`.
    """
    beliefs = verdict.beliefs
    # A constraint is on one number. With two classes, that has half of the squared distances.
    y = np.ascontiguousarray(beliefs[:, -1:] if limits.monotonic else beliefs)
    price = _leaf_price(verdict) * y.shape[1] / beliefs.shape[1]

    def could_pay(c: Candidates) -> Candidates:
        squares = c.impurity() * c.weight / len(x)
        return c.where((squares > price) & (c.depth < limits.max_depth))

    stages = split.pipeline(
        could_pay,
        split.min_leaf(max(10, len(x) / real, len(x) * limits.min_leaf)),
        binary_splits(len(x) / subjects, in_bits),
    )
    statistics = (lambda rows: beliefs[rows.index]) if in_bits else None
    recipe = Recipe(stages, "best_side", statistics=statistics, monotonic=limits.monotonic)
    schema = attrs.evolve(table.schema, targets=_unused_names(table, y.shape[1]))
    return recipe.fit(Table(schema, (), x, y, np.ones(len(x)), never_split=table.never_split))


def _luck(verdict: Verdict) -> float:
    """With very many classes no one leaf saves much, so luck is capped to let each have leaves."""
    return min(verdict.luck, verdict.explained / verdict.beliefs.shape[1] / 4)


def _leaf_price(verdict: Verdict) -> float:
    return max(LEAF_PRICE * _luck(verdict), LEAST_LEAF_PRICE * verdict.explained)


def _unused_names(table: Table, count: int) -> list[str]:
    longest = max((feature.name for feature in table.schema.features), key=len)
    return [f"{longest} {i}" for i in range(count)]


def _without_light_branches(tree: Tree, share: float) -> Tree:
    """Put the heavier branch in place of a split whose other has too few real rows, or none."""
    least = share * tree.root.summary.weight

    def mend(node: Node, children: list[Node]) -> Node:
        weights = [child.summary.weight for child in node.children]
        if weights and (min(weights) < least or not min(weights)):
            return children[weights.index(max(weights))]
        return with_children(node, children)

    return with_root(tree, fold(tree, mend))


def _cut_to_size(tree: Tree, x: Floats, verdict: Verdict, max_leaves: float) -> Tree:
    """Keep the subtree that saves most after paying for its leaves, and for each doubling."""
    flat = flatten(tree)
    below = sums_by(flat.parent[1:], flat.risk[1:], len(flat))
    # A split is credited only with what both the committee and the real rows see in it.
    seen = np.where(flat.width > 0, flat.risk - below, 0) / flat.weight[0]
    saved = np.minimum(_believed_savings(tree, x, verdict), seen)
    # Where there is hardly any noise, the last mistakes are worth mending.
    doubling = DOUBLING_PRICE * verdict.explained
    if _is_all_noise(flat.risk):
        doubling = min(doubling, verdict.noise / 4)
        # Luck is greater where the rows are noisier than most, as where a rare event gathers.
        luck = _luck(verdict) / (verdict.noise or 1) * (below / flat.weight)
        saved -= (LOCAL_LEAF_PRICE * luck - _leaf_price(verdict)).clip(0)
    risks = _add_up(flat, saved)
    step = min(
        (step for step in path_under(flat, risks) if step.leaves <= max_leaves),
        key=lambda step: (
            step.risk + _leaf_price(verdict) * step.leaves + doubling * math.log2(step.leaves)
        ),
    )
    return cut_at_price(tree, risks, step.cp * unit_of_cp(risks))


def _is_all_noise(risks: Floats) -> bool:
    """Tell whether a loss is one that a perfect tree would bring to 0, and so measures noise."""
    return bool(risks.min() >= 0 and risks[0] > 0)


def _believed_savings(tree: Tree, x: Floats, verdict: Verdict) -> Floats:
    """Return the mean squared distance from the beliefs that each split removes."""
    predictor = predictor_of(tree)
    flat = predictor.flat
    ends = predictor.last_nodes(x)
    sums = np.zeros((len(flat), verdict.beliefs.shape[1]))
    np.add.at(sums, ends, verdict.beliefs)
    count = _add_up(flat, np.bincount(ends, minlength=len(flat)).astype(np.float64))
    means = _add_up(flat, sums) / np.maximum(count, 1)[:, None]
    changes = ((means - means[flat.parent]) ** 2).sum(1)
    return sums_by(flat.parent, count / len(x) * changes, len(flat))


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


def _at_the_level_of(flat: FlatTree, believed: Floats) -> Floats:
    """Move beliefs that came from some of the rows, to have the mean of the leaves' estimates."""
    share = np.where(flat.width == 0, flat.weight, 0) / flat.weight[0]
    ours, theirs = share @ flat.estimates, share @ believed
    if min(flat.estimates.min(), believed.min()) > 0:  # and must stay so, as rates do
        return np.asarray(believed * (ours / theirs))
    return np.asarray(believed + (ours - theirs))


def _blended(tree: Tree, believed: Floats, verdict: Verdict) -> Floats:
    """Average each node's own estimate with the committee's, the more so the noisier they are."""
    flat = flatten(tree)
    risks = flat.risk
    own = flat.estimates
    rows = flat.weight[:, None] / flat.weight[0] * verdict.independent_rows
    unexplained = risks[flat.width == 0].sum() / risks[0] if _is_all_noise(risks) else 1
    worth = COMMITTEE_ROWS * math.sqrt(unexplained)
    estimates = own + (believed - own) * worth / (rows + worth)
    if tree.answer.classes:  # a quarter of a row like the root's, so that no class is ruled out
        estimates += (own[0] - estimates) * 0.25 / (rows + worth + 0.25)
    estimates[0] = own[0]
    return np.asarray(estimates)


def _node_beliefs(tree: Tree, x: Floats, verdict: Verdict) -> Floats:
    """Return the committee's estimate for the rows at each node, or if none come the node's own."""
    predictor = predictor_of(tree)
    believed = predictor.flat.estimates.copy()
    nodes, sets = [], []
    for at_depth, members in predictor.send(x, Members.everyone(np.ones(len(x))), as_trained=True):
        for node, rows in zip(at_depth, np.split(members.rows, members.starts[1:-1]), strict=True):
            if len(rows):
                nodes.append(node)
                sets.append(rows.astype(np.int64))
    believed[nodes] = verdict.pooled(sets)
    return believed
