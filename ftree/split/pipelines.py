"""Stages joined into one."""

from collections.abc import Iterator

import attrs
import toolz

from ftree.conventions import name_of
from ftree.criteria.traits import Traits
from ftree.split.candidates import Candidates, Stage, run_stage


def check_stage(what: str, stage: object) -> None:
    """Refuse the things that are most often taken for a stage."""
    if isinstance(stage, type):
        hint = f"; call it, as {stage.__name__}(...)"
    elif isinstance(stage, list | tuple):
        hint = "; join stages with split.pipeline(*stages)"
    elif callable(stage) and Traits.of(stage).task:
        hint = "; give a criterion to ftree.cart, or to a stage such as split.thresholds"
    elif callable(stage):
        return
    else:
        hint = ", which is no function"
    raise TypeError(f"{what} must be a stage, got {name_of(stage)}{hint}")


@attrs.frozen(init=False, repr=False)
class pipeline:
    """A stage that runs its stages in order, until no entry is left.

    Args:
        *stages: Functions from `Candidates` to `Candidates`, which may be pipelines themselves.

    Examples:
        >>> from ftree import criteria, split
        >>> split.pipeline(split.thresholds(criteria.gini_gain), split.best())
        pipeline(thresholds(gini_gain), best())
    """

    stages: tuple[Stage, ...]

    def __init__(self, *stages: Stage) -> None:
        for stage in stages:
            check_stage("pipeline: each argument", stage)
        self.__attrs_init__(stages)

    def __call__(self, candidates: Candidates) -> Candidates:
        for stage in self.stages:
            candidates = run_stage(stage, candidates)
        return candidates

    def __repr__(self) -> str:
        return f"pipeline({', '.join(map(name_of, self.stages))})"


def stages_in(stage: Stage) -> Iterator[Stage]:
    """Yield the steps of a stage in order, with pipelines and compositions opened up."""
    pending = [stage]
    while pending:
        stage = pending.pop()
        if isinstance(stage, pipeline):
            pending += reversed(stage.stages)
        elif isinstance(stage, toolz.functoolz.Compose):
            pending += reversed([stage.first, *stage.funcs])
        else:
            yield stage
