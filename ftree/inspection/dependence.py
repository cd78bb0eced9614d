"""How a model's mean answer changes with one feature (Friedman, 2001)."""

import datetime as dt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Floats
from ftree.data import Data, encode
from ftree.data.dask_frames import collected
from ftree.data.frames import Frame, as_frame, column_name
from ftree.data.matching import columns_for
from ftree.data.notices import listing, suggestion
from ftree.prediction import predictor_of
from ftree.tree import Feature, Label, Model, Schema

_MOST_VALUES = 50


def partial_dependence(model: Model, data: Data, feature: str) -> tuple[NDArray[Any], Any]:
    """Return some values of a feature, and the mean prediction if every row had each of them.

    Args:
        model: A `Tree` or a `Forest`.
        data: The rows to average over, as in `predict`. Each counts once. A Dask frame is
            collected. All are predicted for each value, so pass a sample of a large table.
        feature: The name of one of the model's features.

    Returns:
        The values, and a mean for each in the form of `predict_proba` for classes, or else of
        `predict`. The values are all the levels, or the distinct numbers or dates in `data`. Of
        over 50 of those, they are evenly spaced quantiles from the least to the greatest.
    """
    predictor = predictor_of(model)
    schema, answer = model.schema, model.answer
    column = _position(schema, column_name(feature))
    own = schema.features[column]
    frame = as_frame(*collected(data))
    if not frame.rows:
        raise ValueError("data has no rows; give a table with at least one")
    # The levels of a feature that is never tested are not kept, and make no difference.
    is_known = not own.is_categorical or bool(own.levels)
    needed = sorted({*predictor.needed, column}) if is_known else predictor.needed
    x = np.array(encode(schema, frame, needed)[0], order="F")
    if own.is_categorical:
        levels = own.levels or _levels_in(frame, schema, column)
        grid, values = np.arange(len(levels), dtype=float), np.array(levels, object)
    else:
        grid = _spaced(x[:, column])
        values = _as_dates(grid, own) if own.kind == "date" else grid
    if not len(grid):
        raise ValueError(f"{own.name!r} is missing in every row; give rows that have values of it")

    def mean_at(value: float) -> Floats:
        x[:, column] = value
        return np.asarray((predictor.estimates if answer.classes else predictor.choices)(x).mean(0))

    means = np.array(list(map(mean_at, grid)))
    if answer.classes:
        return values, answer.pack(answer.split(means))
    return values, model.row_answer.present(means)


def _position(schema: Schema, name: str) -> int:
    names = list(schema.by_name)
    if name not in names:
        raise ValueError(
            f"feature must be one of the model's, {listing(names, 20)}, "
            f"got {name!r}{suggestion(name, names)}"
        )
    return schema.positions[name]


def _levels_in(frame: Frame, schema: Schema, column: int) -> tuple[Label, ...]:
    (position,) = columns_for(schema, frame, [column])
    return frame.column(position).as_nominal().levels


def _spaced(cells: Floats) -> Floats:
    known = cells[np.isfinite(cells)]
    if len(distinct := np.unique(known)) <= _MOST_VALUES:
        return distinct
    return np.unique(np.quantile(known, np.linspace(0, 1, _MOST_VALUES), method="nearest"))


def _as_dates(seconds: Floats, feature: Feature) -> NDArray[Any]:
    """Return them as `predict` takes them. NumPy's own dates cannot have a time zone."""
    moments = np.rint(seconds * 1e6).astype(np.int64).astype("datetime64[us]")
    if not feature.zoned:
        return moments
    return np.array([moment.replace(tzinfo=dt.UTC) for moment in moments.tolist()], object)
