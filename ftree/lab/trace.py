"""Following one node's columns through the stages of a pipeline."""

from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np
from toolz.functoolz import Compose

from ftree.conventions import name_of, tied_with
from ftree.display import wording
from ftree.engine.sorting import midpoints
from ftree.split import Candidates, Stage, pipeline, reading
from ftree.split.level import Level
from ftree.split.narrowing import divisible
from ftree.tree import Leaf, Summary, ThresholdSplit
from ftree.tree.routes import Groups

_LISTED = 3  # levels of a group, or groups of a split


@attrs.frozen
class Contender:
    """A column at one node: its best split, in words and as a `threshold` or `groups`.

    `scores` has an entry for each stage: None before the split has a score, and once the column
    is out. `dropped_by` is the stage that put it out, which is None for the winner. It is `tied`
    if it lost to the winner with an equal score.
    """

    feature: str
    split: str
    scores: tuple[float | None, ...]
    dropped_by: str | None
    tied: bool = False
    threshold: float | None = None
    groups: Groups | None = None

    @property
    def score(self) -> float | None:
        """The last score that it had."""
        return next((score for score in reversed(self.scores) if score is not None), None)


def stages_of(stage: Stage) -> list[tuple[str, Stage]]:
    """Return the named steps of a stage, with pipelines and compositions opened up."""
    steps: list[tuple[str, Stage]] = []
    pending = [stage]
    while pending:
        stage = pending.pop()
        if isinstance(stage, pipeline):
            pending += reversed(stage.stages)
        elif isinstance(stage, Compose):
            pending += reversed([stage.first, *stage.funcs])
        else:
            name = name_of(stage)
            steps.append(
                (f"lambda at step {len(steps) + 1}" if name == "<lambda>" else name, stage)
            )
    return steps


@attrs.define
class _Course:
    """What has become of a column so far."""

    scores: list[float | None]
    proposal: Candidates | None = None
    min_weight: float = 0
    limited_by: str | None = None
    limit_binds: bool = False
    dropped_at: int | None = None


def follow(
    steps: Sequence[tuple[str, Stage]], level: Level, node: int, winner: int | None
) -> tuple[tuple[Contender, ...], str | None]:
    """Return each column's course at an open node, and the stage that had the last word.

    `winner` is the column that the real fit chose there. The stage is None if no column varies.
    """
    courses = _run(steps, level, node, watch=True)
    if any((course.dropped_at is None) != (i == winner) for i, course in enumerate(courses)):
        # The pipeline promised `node_best` and then passed over the best, so the skipping mattered.
        watched, courses = courses, _run(steps, level, node, watch=False)
        for course, fuller in zip(courses, watched, strict=True):
            course.proposal = course.proposal or fuller.proposal
    start = Candidates.at_level(level)
    varies = divisible(start.where(start.node == node))
    contenders, last = [], (-1, False, None)
    for name, course, can_split in zip(level.problem.names, courses, varies, strict=True):
        at, tied = course.dropped_at, False
        blamed = course.limit_binds and course.proposal is None
        stage: Any = None if at is None else course.limited_by if blamed else steps[at][0]
        if at is not None and winner is not None:
            ours, theirs = course.scores[at], courses[winner].scores[at]
            tied = ours is not None and theirs is not None and _equal(ours, theirs)
        if at is not None and (can_split or course.proposal):
            last = max(last, (at, blamed, stage), key=lambda ending: ending[:2])
        text, test = "(none proposed)" if can_split else "(one value only)", dict[str, Any]()
        if course.proposal:
            text, test = _describe(course.proposal)
        contenders.append(Contender(name, text, tuple(course.scores), stage, tied, **test))
    return tuple(contenders), last[2]


def _equal(one: float, other: float) -> bool:
    return bool(min(one, other) >= tied_with(np.array(max(one, other))))


def _run(steps: Sequence[tuple[str, Stage]], level: Level, node: int, watch: bool) -> list[_Course]:
    """Run the steps on the whole level, since one node's fate may depend on the others."""
    courses = [_Course([None] * len(steps)) for _ in level.problem.names]
    value: Any = Candidates.at_level(level)
    for i, (name, stage) in enumerate(steps):
        given, inner = value, list[Candidates]()
        level.witnessed = inner if watch else None
        value = stage(given)
        level.witnessed = None
        if not isinstance(value, Candidates):  # a composition may pass anything along
            continue
        # A plain function may propose, score and choose all at once; `inner` has what it saw.
        for entry in _entries([given, *inner, value], node):
            course, score = courses[entry.column[0]], float(entry.score[0])
            if course.dropped_at is None and entry.proposed[0]:
                course.proposal, course.scores[i] = entry, None if np.isnan(score) else score
            if entry.min_weight[0] > course.min_weight:
                course.min_weight, course.limited_by = entry.min_weight[0], name
        for column in _proposed_without_limits(stage, given, node):
            courses[column].limit_binds = True
        left = value.column[(value.node == node) & (value.proposed | (i + 1 < len(steps)))]
        for column, course in enumerate(courses):
            if course.dropped_at is None and column not in left:
                course.dropped_at = i
        if not len(left):
            break
    return courses


def _entries(values: list[object], node: int) -> Iterator[Candidates]:
    for c in values:
        if isinstance(c, Candidates):
            yield from map(c.take, np.argwhere(c.node == node))


def _proposed_without_limits(stage: Stage, given: object, node: int) -> list[int]:
    """Return the columns for which a stage finds a split once their `min_weight` is lifted."""
    if not isinstance(given, Candidates):
        return []
    limited = (given.node == node) & ~given.proposed & (given.min_weight > 0)
    if not limited.any():
        return []
    found = stage(attrs.evolve(given, min_weight=given.min_weight * ~limited))
    columns = found.column[(found.node == node) & found.proposed]
    return list(np.intersect1d(columns, given.column[limited]))


def _describe(entry: Candidates) -> tuple[str, dict[str, Any]]:
    feature = entry.level.problem.table.schema.features[entry.column[0]]
    if not entry.nominal[0]:
        low, high = reading.neighbours(entry, entry.spans)
        cut, leaf = float(midpoints(low, high)[0]), Leaf(Summary(0, 0))
        if feature.kind == "ordered":
            return f"<= {wording.cut_point(cut, feature)}", {"groups": feature.groups_at(cut)}
        test = ThresholdSplit(
            feature.name, cut, leaf, leaf, leaf.summary, 1, neighbours=(low[0], high[0])
        )
        return wording.conditions(test, feature)[0], {"threshold": cut}
    subsets, levels = reading.nominal_branches(entry)
    groups = subsets[0] if subsets else tuple((feature.levels[code],) for code in levels[0])
    texts = [
        wording.membership(group, _LISTED).partition(" ")[2] if group else "missing"
        for group in groups[:_LISTED]
    ]
    more = [f"… {len(groups) - _LISTED:,} more"] * (len(groups) > _LISTED)
    return " | ".join(texts + more), {"groups": groups}
