"""Following one node's columns through the stages of a pipeline."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, assert_never

import attrs
import numpy as np

from ftree.conventions import name_of, tied_with
from ftree.display.conditions import level_set, phrases
from ftree.search.entries import Entries
from ftree.search.frontier import Frontier
from ftree.split import Candidates, Stage
from ftree.split.candidates import entries_of
from ftree.split.pipelines import stages_in
from ftree.tree import Cut, Grouping, Groups
from ftree.tree.linear import Tested

_LISTED = 3  # levels of a group, or groups of a split
ONE_VALUE = "(one value only)"


@attrs.frozen
class Contender:
    """A column or a sum at one node: its best split, in words and as a `threshold` or `groups`.

    `scores` has an entry for each stage: None before the split has a score, and once the column
    is out. `dropped_by` is the stage that put it out, which is None for the winner. It is `tied`
    if it lost to the winner with an equal score.
    """

    feature: Tested
    split: str
    scores: tuple[float | None, ...]
    dropped_by: str | None
    tied: bool = False
    threshold: float | None = None
    groups: Groups | None = None
    entry: Entries | None = attrs.field(default=None, eq=False, repr=False)  # that of the split

    @property
    def score(self) -> float | None:
        """The last score that it had."""
        return next((score for score in reversed(self.scores) if score is not None), None)


class NamedStage(NamedTuple):
    name: str
    stage: Stage


def named_steps(stage: Stage) -> list[NamedStage]:
    steps = [NamedStage(name_of(inner), inner) for inner in stages_in(stage)]
    return [
        step._replace(name=f"lambda at step {i}") if step.name == "<lambda>" else step
        for i, step in enumerate(steps, start=1)
    ]


class _Ending(NamedTuple):
    """The step that put a column out, whether a limit was to blame, and the stage to name."""

    step: int
    by_limit: bool
    stage: str | None


@attrs.define
class _Course:
    """What has become of a column so far, since it was the entry `first`."""

    first: Entries
    scores: list[float | None]
    proposal: Entries | None = None
    min_weight: float = 0
    limited_by: str | None = None
    limit_binds: bool = False
    dropped_at: int | None = None


def follow(
    steps: Sequence[NamedStage], frontier: Frontier, node: int, winner: int | None
) -> tuple[tuple[Contender, ...], str | None]:
    """Return each column's course at an open node, and the stage that had the last word.

    `winner` is the column that the real fit chose there. The stage is None if no column varies.
    """
    courses = _run(steps, frontier, node, watch=True)
    left = {column for column, course in courses.items() if course.dropped_at is None}
    if left != {winner} - {None}:
        # The pipeline promised `node_best` and then passed over the best, so the skipping mattered.
        watched = courses
        courses = _run(steps, frontier, node, watch=False)
        for column in courses.keys() & watched.keys():
            courses[column].proposal = courses[column].proposal or watched[column].proposal
    contenders = []
    last = _Ending(-1, False, None)
    for course in courses.values():
        unlimited = Candidates(course.first.changed(min_weight=np.zeros(1)))
        (name,), (can_split,) = unlimited.feature, unlimited.divisible
        at = course.dropped_at
        tied = False
        blamed = course.limit_binds and course.proposal is None
        stage: Any = None if at is None else course.limited_by if blamed else steps[at].name
        if at is not None and winner is not None:
            ours, theirs = course.scores[at], courses[winner].scores[at]
            tied = ours is not None and theirs is not None and _equal(ours, theirs)
        if at is not None and (can_split or course.proposal):
            last = max(last, _Ending(at, blamed, stage), key=lambda end: (end.step, end.by_limit))
        text = "(none proposed)" if can_split else ONE_VALUE
        contender = Contender(name, text, tuple(course.scores), stage, tied)
        contenders.append(_with_split(contender, course.proposal) if course.proposal else contender)
    return tuple(contenders), last.stage


def _equal(one: float, other: float) -> bool:
    return bool(min(one, other) >= tied_with(np.array(max(one, other))))


def _run(
    steps: Sequence[NamedStage], frontier: Frontier, node: int, watch: bool
) -> dict[int, _Course]:
    """Run the steps on the whole depth, since one node's fate may depend on the others."""
    courses: dict[int, _Course] = {}
    value: Any = Candidates(Entries.starting(frontier))

    def course_of(entry: Entries) -> _Course:
        return courses.setdefault(int(entry.column[0]), _Course(entry, [None] * len(steps)))

    for entry in _one_by_one([entries_of(value)], node):
        course_of(entry)
    for i, (name, stage) in enumerate(steps):
        given = value
        inner: list[Entries] = []
        value = stage(_watched(given, inner.append if watch else None))
        if not isinstance(value, Candidates):  # a composition may pass anything along
            continue
        # A plain function may propose, score and choose all at once; `inner` has what it saw.
        before = [entries_of(given)] if isinstance(given, Candidates) else []
        for entry in _one_by_one([*before, *inner, entries_of(value)], node):
            course = course_of(entry)
            score = float(entry.score[0])
            if course.dropped_at is None and entry.proposed[0]:
                course.proposal = entry
                course.scores[i] = None if np.isnan(score) else score
            if entry.min_weight[0] > course.min_weight:
                course.min_weight = entry.min_weight[0]
                course.limited_by = name
        for column in _proposed_without_limits(stage, given, node):
            courses[column].limit_binds = True
        left = value.column[(value.node == node) & (value.proposed | (i + 1 < len(steps)))]
        for column, course in courses.items():
            if course.dropped_at is None and column not in left:
                course.dropped_at = i
        if not len(left):
            break
    return courses


def _watched(value: object, observer: Callable[[Entries], None] | None) -> Any:
    if not isinstance(value, Candidates):
        return value
    return Candidates(entries_of(value).changed(observer=observer))


def _one_by_one(batches: list[Entries], node: int) -> Iterator[Entries]:
    for entries in batches:
        yield from map(entries.take, np.argwhere(entries.node == node))


def _proposed_without_limits(stage: Stage, given: object, node: int) -> list[int]:
    """Return the columns for which a stage finds a split once their `min_weight` is lifted."""
    if not isinstance(given, Candidates):
        return []
    limited = (given.node == node) & ~given.proposed & (given.min_weight > 0)
    if not limited.any():
        return []
    lifted = np.where(limited, 0, given.min_weight)
    found = stage(Candidates(entries_of(given).changed(min_weight=lifted, observer=None)))
    columns = found.column[(found.node == node) & found.proposed]
    return list(np.intersect1d(columns, given.column[limited]))


def _with_split(contender: Contender, entry: Entries) -> Contender:
    (question,) = entry.proposals.questions()
    feature = entry.proposals.feature(0)
    contender = attrs.evolve(contender, entry=entry.changed(observer=None))
    match question:
        case Cut(threshold=threshold):
            left, _ = phrases(question, feature, branches=2, missing=1)
            return attrs.evolve(contender, split=left.text(), threshold=threshold)
        case Grouping(groups=groups):
            first, *_ = phrases(question, feature, len(groups))
            texts = [
                level_set(group, _LISTED) if group else "missing" for group in groups[:_LISTED]
            ]
            if len(groups) > _LISTED:
                texts.append(f"… {len(groups) - _LISTED:,} more")
            text = first.text() if first.bound else " | ".join(texts)
            return attrs.evolve(contender, split=text, groups=groups)
        case None:
            return contender
        case _:
            assert_never(question)
