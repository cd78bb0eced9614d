"""Stages that add sums of columns to each node's entries, for splits that are oblique."""

import reprlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import attrs
import numpy as np

from ftree.conventions import TIE, Floats, Ints, PrintsAsCode, check_function, name_of
from ftree.criteria.contingency import ratio
from ftree.data import Rows
from ftree.data.notices import suggestion
from ftree.split.candidates import SEED, Candidates
from ftree.split.directions import centred, sparse_directions
from ftree.split.narrowing import check_sample_size, count_or_share, sample_size
from ftree.tree import Linear

_DIGITS = 3  # of a coefficient
_TERMS = 3  # columns drawn for a random sum


@attrs.frozen(repr=False)
class combinations(PrintsAsCode):
    """Add the sums of columns that a function proposes for each node. It comes before the search.

    Args:
        propose: A function from a node's `Rows` and a NumPy `Generator` to any number of `Linear`s.
        seed: Decides the generator, together with the node's path and, in a forest, its tree.
    """

    propose: Callable[[Rows, np.random.Generator], Iterable[Linear]] = attrs.field(
        validator=check_function
    )
    seed: int = attrs.field(default=0, validator=SEED)

    def __call__(self, c: Candidates) -> Candidates:
        usable = {c.schema.features[column].name: column for column in c.combinable}
        nodes = np.unique(c.node)
        seeds = (c.random_at(nodes, 1, self.seed)[:, 0] * 2**53).astype(np.int64)
        found = []
        for node, seed in zip(nodes, seeds, strict=True):
            for linear in self._proposed(c.rows(node), np.random.default_rng(seed)):
                names, coefficients = zip(*linear.terms, strict=True)
                if wrong := [name for name in names if name not in usable]:
                    raise ValueError(
                        f"{self} got a sum with {wrong[0]!r}{suggestion(wrong[0], list(usable))}, "
                        "which is not among the numbers that may be split on; leave it out"
                    )
                found.append((node, [usable[name] for name in names], coefficients))
        return c.with_combinations(*_as_arrays(found))

    def _proposed(self, rows: Rows, rng: np.random.Generator) -> list[Linear]:
        given = self.propose(rows, rng)
        linears = list(given) if isinstance(given, Iterable) else None
        if linears is None or not all(isinstance(linear, Linear) for linear in linears):
            raise TypeError(
                f"{name_of(self.propose)} must return a list of Linear, such as "
                f"[ftree.Linear({{'debt': 1, 'income': -1}})] or [], got {reprlib.repr(given)}"
            )
        return linears


@attrs.frozen(repr=False)
class random_projections(PrintsAsCode):
    """Add sparse random sums of columns at each node, for a forest (Tomita and others, 2020).

    Each adds or subtracts up to three columns, over their standard deviations at the node. They are
    drawn from all the numbers, whichever single columns a forest or an earlier stage has left.

    Args:
        size: How many sums: a count, a share such as 0.5 of the number of numeric columns, or
            "sqrt" or "log2" of that.
        seed: Decides which sums are drawn.
    """

    size: int | float | str = attrs.field(default="sqrt", eq=count_or_share)
    seed: int = attrs.field(default=0, validator=SEED)

    def __attrs_post_init__(self) -> None:
        check_sample_size("random_projections: size", self.size)

    def __call__(self, c: Candidates) -> Candidates:
        usable, nodes = c.combinable, np.unique(c.node)
        if len(usable) < 2:
            return c
        count = sample_size(self.size, len(usable))
        chance = c.random_at(nodes, count * _TERMS, self.seed).reshape(-1, _TERMS)
        drawn, is_negative = np.divmod((chance * 2 * len(usable)).astype(np.int64), 2)
        drawn.sort()
        signs = 1.0 - 2 * is_negative
        signs[:, 1:] *= drawn[:, 1:] != drawn[:, :-1]  # a column that is drawn again counts once
        owner = np.arange(len(nodes)).repeat(count)
        coefficients = ratio(signs, c.deviations(nodes)[owner[:, None], drawn])
        return c.with_combinations(nodes[owner], usable[drawn], _as_written(coefficients))


@attrs.frozen(repr=False)
class discriminants(PrintsAsCode):
    """Add sums of columns that are fitted to each node's rows. It comes before the search.

    For classes they are Fisher's discriminants, and for a number the line that predicts it, both
    with a ridge. An objective's `scores` are fitted in place of the target. Each sum takes one
    column after another, the most useful first, for as long as that pays. It chooses among all the
    numbers, whichever single columns a forest or an earlier stage has left. While it is fitted, a
    gap counts as its column's mean.
    """

    def __call__(self, c: Candidates) -> Candidates:
        usable = c.combinable
        if len(usable) < 2:
            return c
        names = [c.schema.features[column].name for column in usable]
        nodes, first = np.unique(c.node, return_index=True)
        evidence = (c.weight / c.row_weight)[first]
        found = []
        for node, worth, deviation in zip(nodes, evidence, c.deviations(nodes), strict=True):
            rows = c.rows(node)
            share = rows.weight / rows.weight.sum()
            x = ratio(centred(np.column_stack([rows[name] for name in names]), share), deviation)
            for chosen, slopes in sparse_directions(x, c.responses(node), share, worth):
                found.append((node, usable[chosen], slopes / deviation[chosen]))
        owners, columns, coefficients = _as_arrays(found)
        return c.with_combinations(owners, columns, _as_written(coefficients)) if found else c


def _as_arrays(sums: Sequence[tuple[int, Any, Any]]) -> tuple[Ints, Ints, Floats]:
    """Return what `with_combinations` takes, given each sum's node, columns and coefficients."""
    shape = len(sums), max((len(own) for _, own, _ in sums), default=0)
    columns, coefficients = np.zeros(shape, np.int64), np.zeros(shape)
    for i, (_, own, factors) in enumerate(sums):
        columns[i, : len(own)], coefficients[i, : len(own)] = own, factors
    return np.array([node for node, _, _ in sums], np.int64), columns, coefficients


def _as_written(coefficients: Floats) -> Floats:
    """Scale each sum so that it starts with 1, and round it. One of a single column becomes 0."""
    used = coefficients != 0
    lead = coefficients[np.arange(len(used)), used.argmax(1)] * (used.sum(1) > 1)
    scaled = ratio(coefficients, np.abs(lead)[:, None]) * np.sign(lead)[:, None]
    places = _DIGITS - 1 - np.floor(np.log10(np.abs(scaled) + (scaled == 0)))
    # Only whole powers of ten are exact. The nudge keeps rounding error from settling a tie.
    up, down = 10 ** np.maximum(places, 0), 10 ** np.maximum(-places, 0)
    return np.asarray(np.rint(scaled * (1 + TIE) * up / down) * down / up)
