"""A committee of two forests, tuned on the rows that each member did not see."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree import split
from ftree.auto.subjects import Evidence
from ftree.conventions import Floats, Ints, Mask
from ftree.criteria import Criterion, information_gain, variance_gain
from ftree.data import Table
from ftree.forests.growing import grow_trees
from ftree.forests.sampling import Sample
from ftree.prediction import predictor_of
from ftree.prune.shrinkage import shrunk_estimates
from ftree.recipes.recipe import Recipe
from ftree.split import Candidates, Stage
from ftree.tree import Answer
from ftree.tree.model import USUAL

STRENGTHS = (0, 3, 10, 30, 100, 300, 1000, 3000)
"""The shrinkages to try, in subjects."""

SHARPENINGS = (1, 1.1, 1.25, 1.5, 2, 3)
FREE_LEVELS = 10
"""Grouping this many levels gains about as much by luck as a threshold does, and so is free."""

LARGE = 5_000
"""Beyond this many rows, the larger the table, the smaller the share that each tree sees."""

_SAMPLES_SHRINK, _COLUMNS_GROW = 0.3, 0.25  # as these powers of a table's largeness
_CHECKED_ESTIMATES = 600_000  # rows times classes; a rare event needs many rows to show


@attrs.frozen(eq=False)
class Verdict:
    """A committee's `beliefs[row, entry]`, and how it did on rows that were held out.

    `noise` is its mean squared error, and `explained` what that saves on a constant's. Its errors
    average out as those of so many `independent_rows` would. `certainty` is the number of standard
    errors by which its estimates go with the targets.
    """

    beliefs: Floats
    noise: float
    explained: float
    independent_rows: float
    certainty: float


def consult_committee(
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
    scale = np.abs(agreement).max() or 1  # keeps its squares within a float's range
    spread = (agreement / scale).std() / math.sqrt(len(agreement))
    return Verdict(
        beliefs=_sharpen(beliefs, sharpening, usual, answer),
        noise=noise,
        explained=error(usual) - noise,
        independent_rows=len(evidence) * (min(1, noise / clustered) if clustered else 1),
        certainty=(agreement / scale).mean() / (spread or 1e-9),
    )


def binary_splits(
    rows_per_subject: float,
    in_bits: bool,
    narrowing: Sequence[Stage] = (),
    grouping: Callable[[Criterion], Stage] = split.subsets,
) -> Stage:
    """Choose among thresholds and groups of levels, charging a group for the luck of many levels.

    Each level at the node costs up to a bit, for the side that it takes.
    """
    criterion = information_gain if in_bits else variance_gain

    def price(c: Candidates) -> Floats:
        bits = np.zeros(len(c))
        if (liable := c.nominal & (c.levels > FREE_LEVELS)).any():
            c = c.where(liable)
            bits[liable] = c.distinct * (1 - FREE_LEVELS / c.levels) * rows_per_subject / c.weight
        return bits

    def affordable(c: Candidates) -> Candidates:
        return c.where(price(c) < 0.5)  # a split gains one bit at the very most

    def charge(c: Candidates) -> Candidates:
        if not (bits := price(c)).any():
            return c
        # A bit a row is worth this much of a variance, under normal noise.
        unit = 1 if in_bits else math.log(4) * c.impurity()
        score = c.score - bits * unit
        return c.with_score(score).where((bits == 0) | (score > 0))

    return split.pipeline(
        affordable,
        *narrowing,
        split.thresholds(criterion, node_best=True),
        grouping(criterion),
        split.score(criterion),
        charge,
        split.best(),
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


def largeness(evidence: Evidence) -> float:
    return max(1, len(evidence) / LARGE)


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
    share = (0.8 if extreme else 0.63) / largeness(evidence) ** _SAMPLES_SHRINK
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
    columns = min(1.0, (1 / 2 if extreme else 1 / 3) * largeness(evidence) ** _COLUMNS_GROW)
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
