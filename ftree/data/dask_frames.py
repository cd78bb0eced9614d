"""Telling a Dask frame from other tables, and collecting it with its rows in step."""

from numbers import Integral
from typing import Any

import numpy as np

_SAMPLED_PARTITIONS = 5
_BYTES_A_CELL = 32  # in the partitions, the joined frame, the table and its sorted keys


def is_dask(data: object) -> bool:
    return hasattr(type(data), "map_partitions")


def without_rows(frame: Any) -> Any:
    """Return a pandas frame with the same columns."""
    from dask.dataframe.utils import make_meta

    return make_meta(frame)


def partitions_in_step(collection: Any) -> list[Any]:
    """Return delayed partitions whose rows pair up with those of others of the same origin.

    A merge leaves its rows in another order each time that it runs. Dask's optimiser would give
    each selection of columns a merge of its own, and without it they share one.
    """
    return list(collection.to_delayed(optimize_graph=False))


def collected(data: Any, *columns: Any) -> list[Any]:
    """Return a table and its target, weights and so on, with any from Dask computed together."""
    given = [data, *columns]
    lazy = [own for own in given if hasattr(type(own), "__dask_graph__")]
    if not lazy:
        return given
    in_step = all(is_dask(own) or _is_name(own, data) for own in given)
    if not in_step and any(map(_is_shuffled, lazy)):
        raise ValueError(
            "Dask gives these rows in another order each time, as after a merge, so they cannot "
            "be paired with other values by position; pass the names of columns or Dask series of "
            "the same frame, or call .persist() on the frame before taking anything from it"
        )
    if is_dask(data) and data.ndim == 2:
        check_fits_in_memory(data)
    computed = iter(_computed_together(list(filter(is_dask, given))))
    return [next(computed) if is_dask(own) else own for own in given]


def _is_name(given: Any, data: Any) -> bool:
    if isinstance(given, list | tuple) and is_dask(data):
        return len(given) <= len(data.columns)
    return given is None or isinstance(given, str | Integral)


def _is_shuffled(collection: Any) -> bool:
    """Tell whether some shuffle takes rows as they arrive. Those that do wait at a barrier."""
    from dask.utils import key_split

    return any(key_split(key).endswith("barrier") for key in collection.__dask_graph__())


def _computed_together(collections: list[Any]) -> list[Any]:
    import dask

    if len(collections) < 2:
        return [own.compute() for own in collections]
    (partitions,) = dask.compute(list(map(partitions_in_step, collections)))
    return list(map(joined, partitions))


def joined(partitions: list[Any]) -> Any:
    from dask.dataframe.dispatch import concat

    return concat([part for part in partitions if len(part)] or partitions, uniform=True)


def check_fits_in_memory(frame: Any) -> None:
    """Refuse a frame that is too large to collect, judging by a few of its partitions."""
    import dask

    try:
        from distributed.system import MEMORY_LIMIT
    except ImportError:  # without it, Dask does not know the limit either
        return
    partitions = frame.to_delayed()  # `frame.partitions[...]` of a merge fails on a cluster
    sampled = np.unique(np.linspace(0, len(partitions) - 1, _SAMPLED_PARTITIONS, dtype=int))
    sizes = dask.compute(*(dask.delayed(len)(partitions[i]) for i in sampled))
    rows = round(np.mean(sizes) * len(partitions))
    if (needed := rows * len(frame.columns) * _BYTES_A_CELL) > MEMORY_LIMIT:
        raise MemoryError(
            f"this Dask frame has about {rows:,} rows, which would take {needed / 1e9:,.1f} GB "
            f"once collected, and this process may use {MEMORY_LIMIT / 1e9:,.1f} GB; pass a "
            "sample, or to fit it where it lies use a recipe that has bins=, such as "
            "ftree.cart(bins=256, max_depth=8)"
        )
