"""The committee for classes and means: two forests, tuned out of bag."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ftree import split
from ftree.auto.splits import binary_splits
from ftree.auto.subjects import LARGE, Evidence
from ftree.auto.verdict import Verdict, means_of, standard_errors_above_0
from ftree.conventions import Floats, Ints, Mask
from ftree.data import Table
from ftree.forests.growing import grow_trees
from ftree.forests.many_levels import FREE_LEVELS
from ftree.forests.sampling import Sample
from ftree.prediction import predictor_of
from ftree.prune.shrinkage import shrunk_estimates
from ftree.recipes.recipe import Recipe
from ftree.split import Stage
from ftree.tree import Answer
from ftree.tree.model import USUAL

STRENGTHS = (0, 3, 10, 30, 100, 300, 1000, 3000)
"""The shrinkages to try, in subjects."""

SHARPENINGS = (1, 1.1, 1.25, 1.5, 2, 3)

_COLUMNS_GROW = 0.25  # as this power of a table's largeness
_CHECKED_ESTIMATES = 600_000  # rows times classes; a rare event needs many rows to show


def consult_two_forests(
    table: Table, evidence: Evidence, x: Floats, size: int, rng: np.random.Generator
) -> Verdict:
    """Return what `size` trees, grown on the evidence, believe about the rows `x`."""
    answer = table.answer_for(USUAL)
    picked = np.sort(
        rng.permutation(len(evidence))[: max(LARGE, _CHECKED_ESTIMATES // answer.width)]
    )
    asked = np.asfortranarray(np.vstack([x, table.x[evidence.rows[picked]]]))
    members = [
        *_members(table, evidence, asked, picked, size - size // 2, True, rng),
        *_members(table, evidence, asked, picked, size // 2, False, rng),
    ]
    judged = np.any([member.unseen for member in members], 0)
    checked = evidence.take(picked[judged])
    truth = _as_estimates(table.y[checked.rows], answer)
    usual = np.average(truth, 0, checked.weight)

    def held_out(strength: float) -> Floats:
        total = np.zeros((len(picked), answer.width))
        votes = np.zeros((len(picked), 1))
        for member in members:
            total[member.unseen] += member.estimates(strength)[member.ends[len(x) :][member.unseen]]
            votes[member.unseen] += 1
        return np.asarray(total[judged] / votes[judged])

    def error(estimates: Floats) -> float:
        return float(np.average(((estimates - truth) ** 2).sum(1), weights=checked.weight))

    per_subject = len(evidence) / evidence.subjects
    strength = min((s * per_subject for s in STRENGTHS), key=lambda s: error(held_out(s)))
    blunt = held_out(strength)
    sharpening = min(SHARPENINGS, key=lambda s: error(_sharpen(blunt, s, usual, answer)))
    estimates = _sharpen(blunt, sharpening, usual, answer)
    beliefs = np.zeros((len(x), answer.width))
    for member in members:
        beliefs += member.estimates(strength)[member.ends[: len(x)]] / size

    # Errors are added up by subject before they are squared, so that only subjects count.
    noise = error(estimates)
    misses = _by_subject(checked, truth - estimates)
    clustered = (misses**2).sum() / len(checked)
    agreement = _by_subject(checked, ((estimates - usual) * (truth - usual)).sum(1, keepdims=True))
    independent_rows = len(evidence) * (min(1, noise / clustered) if clustered else 1)
    beliefs = _sharpen(beliefs, sharpening, usual, answer)
    return Verdict(
        beliefs=beliefs,
        pooled=partial(means_of, beliefs),
        noise=noise,
        explained=error(usual) - noise,
        luck=noise / independent_rows,
        independent_rows=independent_rows,
        certainty=standard_errors_above_0(agreement),
    )


class _Member(NamedTuple):
    """The arrays that shrinking a tree needs, the node where each row asked about `ends`, and the
    checked rows that are `unseen` by it."""

    unshrunk: Floats
    parent: Ints
    weight: Floats
    ends: Ints
    unseen: Mask

    def estimates(self, strength: float) -> Floats:
        return shrunk_estimates(self.unshrunk, self.parent, self.weight, strength)


def _members(
    table: Table,
    evidence: Evidence,
    asked: Floats,
    checked: Ints,
    size: int,
    extreme: bool,
    rng: np.random.Generator,
) -> list[_Member]:
    """Grow a random forest, or else an `extreme`ly randomised one, each tree on some subjects."""
    share = evidence.share_for_a_tree(0.8 if extreme else 0.63)
    count = max(1, int(share * evidence.subjects))
    chosen = np.zeros((size, evidence.subjects), bool)
    for own in chosen:
        own[rng.choice(evidence.subjects, count, replace=False)] = True

    def sample(number: int, rng: np.random.Generator) -> Sample:
        seed = int(rng.integers(2**63))
        seen = evidence.take(chosen[number][evidence.subject].nonzero()[0])
        draws = np.bincount(place[seen.draw(len(seen), rng)], minlength=len(rows))
        return Sample(draws, draws, seed)

    # A deep tree can take a few levels one at a time, which is far quicker.
    many_levels = any(
        f.kind == "nominal" and len(f.levels) > FREE_LEVELS for f in table.schema.features
    )
    grouping = split.subsets if many_levels else split.one_against_rest
    # With more rows there is less chance to average out, and more to gain from the best column.
    columns = min(1.0, (1 / 2 if extreme else 1 / 3) * evidence.largeness**_COLUMNS_GROW)
    narrowing: list[Stage] = [split.sample_columns(columns)]
    narrowing += [split.random_cuts()] if extreme else []
    splits = binary_splits(
        len(evidence) / evidence.subjects, bool(table.classes), narrowing, grouping
    )
    # A large tree's finest splits would be shrunk away, so they are not made.
    least = max(1, int(share * len(evidence)) // 3000)
    recipe = Recipe(
        split.pipeline(split.min_split(4 * least), split.min_leaf(least), splits), "best_side"
    )

    # In the evidence's order, the rows give the same trees however they came.
    rows = evidence.rows[np.sort(np.unique(evidence.rows, return_index=True)[1])]
    place = np.empty(len(table), np.int64)
    place[rows] = np.arange(len(rows))
    ordered = Table(table.schema, table.classes, table.x[rows], table.y[rows], np.ones(len(rows)))
    seed = int(rng.integers(2**31))
    samples = [sample(i, np.random.default_rng([seed, i])) for i in range(size)]
    trees = grow_trees(recipe, ordered, None, samples, np.arange(len(rows)))
    members = []
    for unseen in ~chosen[:, evidence.subject[checked]]:
        predictor = predictor_of(trees.pop(0))  # let go of each, as many classes make it large
        flat = predictor.flat
        ends = predictor.last_nodes(asked)
        members.append(_Member(flat.estimates, flat.parent, flat.weight, ends, unseen))
    return members


def _as_estimates(y: NDArray[Any], answer: Answer) -> Floats:
    """Return the estimates that would be right for each row."""
    if not answer.classes:
        return y
    certain = np.zeros((len(y), answer.width))
    np.put_along_axis(certain, y + answer.starts, 1, axis=1)
    return certain


def _sharpen(estimates: Floats, factor: float, usual: Floats, answer: Answer) -> Floats:
    """Undo the blunting that comes of averaging trees that disagree."""
    if not answer.classes:
        return usual + factor * (estimates - usual)
    powers = answer.split(estimates**factor)
    return np.hstack([each / each.sum(1, keepdims=True) for each in powers])


def _by_subject(evidence: Evidence, amounts: Floats) -> Floats:
    starts = evidence.subject.searchsorted(np.arange(evidence.subjects))
    return np.add.reduceat(amounts * evidence.weight[:, None], starts)
