"""Each slot's vector: what a criterion sees the sums of."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Floats, name_of
from ftree.data import RowFunction, Rows, Table
from ftree.data.rows import rows_by_node
from ftree.kernels.cells import Statistics
from ftree.kernels.members import Members, centre


def of_target(table: Table, weight: Floats, targets: NDArray[Any]) -> Statistics:
    """Return one-hot classes, or powers of the centred numbers."""
    if not table.classes:
        return _of_powers(weight, powers(weight, targets), on_a_line=targets.shape[1] == 1)
    return Statistics.of_labels(weight, targets, table.class_offsets, **_of_classes(table))


def of_sums(table: Table, weight: Floats, sums: Floats) -> Statistics:
    """Do as `of_target` for cells that each hold many rows' class counts, or sums of `powers`."""
    if not table.classes:
        return _of_powers(weight, sums, on_a_line=table.y.shape[1] == 1)
    dense = Statistics.of_amounts(weight, sums, each=1, **_of_classes(table))
    return dense._replace(offsets=table.class_offsets)


def _of_classes(table: Table) -> dict[str, Any]:
    costs = table.schema.costs
    factors = None if costs is None else _altered_priors(np.array(costs, np.float64))
    return {"on_a_line": len(table.classes) == 1 and len(table.classes[0]) == 2, "factors": factors}


def unweighted(function: RowFunction, table: Table, members: Members) -> Floats:
    """Return what a function gives for the rows of each node in turn."""
    parts: list[Floats] = []
    for rows in rows_by_node(table, members):
        parts.append(_checked(function, rows, parts[0].shape[1:] if parts else ()))
    return np.concatenate(parts)


def of_function(vectors: Floats, weight: Floats) -> Statistics:
    amounts = np.ascontiguousarray(vectors.reshape(len(weight), -1) * weight[:, None])
    return Statistics.of_amounts(weight, amounts, each=vectors.shape[-1])


def of_deviations(weight: Floats, centred: Floats, squares: Floats) -> Statistics:
    """Return all that a variance needs, given `squares[node, target]`."""
    amounts = centred * weight[:, None]
    on_a_line = centred.shape[1] == 1
    return Statistics.of_amounts(
        weight, amounts, each=1, on_a_line=on_a_line, squares=squares.sum(1)
    )


def spread_of(stats: Statistics, members: Members) -> Statistics:
    """Take each entry of some vectors for a numeric target."""
    centred, _, on_a_line = _centred(stats, members)
    return _of_powers(stats.weight, powers(stats.weight, centred), on_a_line)


def deviations_of(stats: Statistics, members: Members) -> Statistics:
    """The same, but keep only the deviations."""
    centred, squares, on_a_line = _centred(stats, members)
    return of_deviations(stats.weight, centred, squares)._replace(on_a_line=on_a_line)


def _centred(stats: Statistics, members: Members) -> tuple[Floats, Floats, bool]:
    """Return vectors less their node's mean, the nodes' squares, and whether they lie on a line."""
    values = stats.vectors() / stats.weight[:, None]
    slots = members._replace(rows=np.arange(len(values), dtype=np.uint32))
    _, _, squares, centred = centre(slots, values)
    two_shares = values.shape[1] == 2 and np.allclose(values.sum(1), 1)
    return centred, squares, values.shape[1] == 1 or two_shares


def powers(weight: Floats, centred: Floats) -> Floats:
    """Return, for each target in turn, the weight times the value to the powers 0, 1 and 2."""
    amount = np.empty((*centred.shape, 3))
    amount[..., 0] = weight[:, None]
    amount[..., 1] = weight[:, None] * centred
    amount[..., 2] = amount[..., 1] * centred
    return amount.reshape(len(weight), 3 * centred.shape[1])


def _of_powers(weight: Floats, amounts: Floats, on_a_line: bool) -> Statistics:
    return Statistics.of_amounts(weight, amounts, 3, locating=slice(1, -1, 3), on_a_line=on_a_line)


def _altered_priors(prices: Floats) -> Floats:
    """Return Breiman's factor for each class: what it costs to get that class wrong."""
    totals = prices.sum(1)
    # A class that is free to miss still counts a little, or a branch of it would look empty.
    return np.where(totals > 0, totals / (totals.mean() or 1), 1e-4)


def _checked(function: RowFunction, rows: Rows, shape: tuple[int, ...]) -> Floats:
    """Return `[row, statistic]`, or `[row, target, statistic]` to have each target scored apart."""
    vectors = np.array(function(rows), np.float64)  # a copy, as the function may reuse its buffer
    fits = vectors.ndim in (2, 3) and len(vectors) == len(rows) and 0 < vectors[0].size < 2**14
    if not fits or shape not in ((), vectors.shape[1:]):
        width = ", ".join(map(str, shape))
        raise ValueError(
            f"the statistics function {name_of(function)} must return an array of shape "
            f"({len(rows)}, {width or 'statistics'}) for a node of {len(rows)} rows, as "
            f"np.column_stack makes, but returned shape {vectors.shape}"
        )
    if not np.isfinite(vectors).all():
        row = np.isfinite(vectors).reshape(len(rows), -1).all(1).argmin()
        raise ValueError(
            f"the statistics function {name_of(function)} must return finite numbers, "
            f"but returned {vectors[row].tolist()} for row {rows.index[row]}"
        )
    return vectors
