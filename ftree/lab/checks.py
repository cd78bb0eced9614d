"""Searching for small inputs on which an impurity or a criterion breaks the usual laws."""

import random
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from ftree.conventions import Floats, Range, check_callable, name_of, require
from ftree.criteria import Criterion, Impurity, by_rows, by_task, gain
from ftree.criteria.traits import Traits, Vectors
from ftree.data import Rows, training_table
from ftree.lab.laws import OF_CRITERIA, OF_IMPURITIES, Counterexample, Function, Law, shares, show

if TYPE_CHECKING:
    from ftree.lab.strategies import Size


@attrs.frozen(repr=False)
class Report:
    """The `laws` that were tried on a function. It is true if none is `broken`.

    Args:
        subject: The function's name.
        laws: The names of the laws that were tried.
        breaches: Each broken law with its counterexample, which `broken` gives as a dict.
        notes: Any ways in which the search was narrowed, such as to two classes.
    """

    subject: str
    laws: tuple[str, ...]
    _breaches: tuple[tuple[str, Counterexample], ...]
    notes: tuple[str, ...] = ()

    @property
    def broken(self) -> dict[str, Counterexample]:
        """A small counterexample for each broken law, by the law's name."""
        return dict(self._breaches)

    def __bool__(self) -> bool:
        return not self._breaches

    def __repr__(self) -> str:
        count = f"breaks {len(self._breaches)}" if self._breaches else "showed no breach"
        lines = [f"{self.subject} {count} of {len(self.laws)} laws", *self.notes]
        return "\n  ".join(lines + [f"{law}: {example}" for law, example in self._breaches])


def check_impurity(
    impurity: Impurity, *, classes: "Size" = (2, 5), examples: int = 200, seed: int = 0
) -> Report:
    """Try each law of impurities on drawn inputs. Finding no breach is not a proof.

    Args:
        impurity: A function from `[..., class]` shares to one number for each set of shares.
        classes: The number of classes to try, or the fewest and the most.
        examples: How many inputs to draw with whole counts, and again with fractions.
        seed: Decides the inputs.

    Returns:
        A report, which is true if no law was broken, with a counterexample for each that was.

    >>> list(check_impurity(lambda p: p[..., 0] * (1 - p[..., 0]), examples=30).broken)
    ['greatest_when_uniform', 'symmetric']
    """
    check_callable("impurity", impurity)
    if isinstance(impurity, gain | by_rows | by_task) or Traits.of(impurity).task:
        raise TypeError(f"{name_of(impurity)} is a criterion, not an impurity; use check_criterion")
    f = _guarded(impurity, axes=1)
    classes, note = _narrowed(classes, "classes", lambda n: f(np.full(n, 1 / n)))
    return _search(name_of(impurity), f, OF_IMPURITIES, classes, 2, False, examples, seed, note)


def check_criterion(
    criterion: Criterion,
    *,
    classes: "Size" = (2, 5),
    branches: "Size" = (2, 4),
    whole: bool = False,
    examples: int = 200,
    seed: int = 0,
) -> Report:
    """Try each law of criteria on drawn inputs, with fractional counts unless `whole`.

    For a criterion whose `task` is regression, class k stands for rows with the target k + 1.

    Args:
        criterion: A function from `[..., branch, class]` counts to a score for each split.
        classes: The number of classes to try, or the fewest and the most.
        branches: The number of branches to try, or the fewest and the most.
        whole: Try only whole counts, for a formula that has no meaning for fractions.
        examples: How many inputs to draw with whole counts, and again with fractions.
        seed: Decides the inputs.

    Returns:
        A report, which is true if no law was broken, with a counterexample for each that was.
    """
    check_callable("criterion", criterion)
    if isinstance(criterion, by_rows | by_task):
        raise TypeError(f"check_criterion needs one function of sums, got {name_of(criterion)}")
    f = _guarded(criterion, axes=2)
    laws = dict(OF_CRITERIA)
    if (traits := Traits.of(criterion)).task == "regression":
        f = _on_numbers(f, traits.statistics)
        del laws["symmetric"]
    classes, one = _narrowed(classes, "classes", lambda n: f(np.ones((2, n))))
    branches, other = _narrowed(branches, "branches", lambda n: f(np.ones((n, 2))))
    return _search(
        name_of(criterion), f, laws, classes, branches, whole, examples, seed, one + other
    )


def _search(
    subject: str,
    f: Function,
    laws: Mapping[str, Law],
    classes: "Size",
    branches: "Size",
    whole: bool,
    examples: int,
    seed: int,
    notes: tuple[str, ...],
) -> Report:
    Range(1, whole=True).check("examples", examples)
    Range(0, whole=True).check("seed", seed)
    hypothesis = require("hypothesis", "checking laws")
    from ftree.lab.strategies import counts

    settings = hypothesis.settings(
        max_examples=examples,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
    )

    found: dict[str, Counterexample] = {}

    def new_breaches(table: Floats) -> dict[str, Counterexample]:
        tried = {law: _try(law, laws[law], f, table) for law in laws if law not in found}
        return {law: example for law, example in tried.items() if example}

    # Whole numbers come first, as they make the more readable counterexamples.
    for only_whole in (True,) if whole else (True, False):
        tables = counts(classes, branches, whole=only_whole)
        with suppress(hypothesis.errors.NoSuchExample):
            for _ in laws:
                options = {"settings": settings, "random": random.Random(seed)}
                found |= new_breaches(hypothesis.find(tables, new_breaches, **options))
    return Report(
        subject, tuple(laws), tuple((law, found[law]) for law in laws if law in found), notes
    )


class _NoAnswer(Exception):
    """A function gave no finite answer. That is one fault, however many laws trip on it."""

    def __init__(self, given: Floats, problem: str, axes: int) -> None:
        self.law = "finite" if given.ndim == axes else "batch"
        self.example = Counterexample([given], f"f({show(given)}) {problem}")


def _try(name: str, law: Law, f: Function, table: Floats) -> Counterexample | None:
    try:
        return law(f, table)
    except _NoAnswer as error:
        return error.example if error.law == name else None


def _guarded(function: Callable[[Floats], Any], axes: int) -> Function:
    """Turn each way of giving no finite answer into one exception."""

    def call(given: Floats) -> Floats:
        shape = given.shape[:-axes]
        try:
            with np.errstate(all="ignore"):
                answer = np.asarray(function(given.copy()), np.float64)
        except Exception as error:
            raise _NoAnswer(given, f"raises {type(error).__name__}: {error}", axes) from error
        if answer.shape != shape or not np.isfinite(answer).all():
            problem = "" if answer.shape == shape else f", of shape {answer.shape} and not {shape}"
            raise _NoAnswer(given, f"= {show(answer)}{problem}", axes)
        return answer

    return call


def _on_numbers(f: Function, statistics: Vectors) -> Function:
    def call(counts: Floats) -> Floats:
        y = np.arange(1.0, counts.shape[-1] + 1)
        if callable(statistics):
            table = training_table(y[:, None], y, task="regression")
            return f(counts @ np.reshape(statistics(Rows.everyone(table)), (len(y), -1)))
        centred = y - shares(counts.sum(-2))[..., None, :] @ y[:, None]
        return f(np.stack([(counts * centred**power).sum(-1) for power in range(3)], axis=-1))

    return call


def _narrowed(
    size: "Size", what: str, attempt: Callable[[int], object]
) -> tuple["Size", tuple[str, ...]]:
    """Keep to two classes or branches if the function takes two and refuses three."""
    for bound in size if isinstance(size, tuple) else [size]:
        Range(2, whole=True).check(f"{what}, or each of its two bounds,", bound)
    if isinstance(size, tuple) and size[0] == 2 < size[1]:
        for count in 2, 3:
            try:
                attempt(count)
            except _NoAnswer as error:
                if count == 3 and isinstance(error.__cause__, ValueError):
                    return 2, (f"tried on two {what} only, as it refuses three: {error.__cause__}",)
                break
    return size, ()
