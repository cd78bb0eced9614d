"""The targets, weights, counts and groups: where they come from, and which rows count."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from numbers import Integral
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Floats, Ints, Mask
from ftree.data.columns import Column
from ftree.data.evidence import could_be_counts, is_frequency_table
from ftree.data.frames import Frame, as_values
from ftree.data.notices import counted, listing, warn
from ftree.data.reading import read_column
from ftree.tree import Label

MAX_CLASSES = 10_000

# Within these, sums of weighted squares neither overflow nor vanish.
MAX_WEIGHT = 1e30
MAX_TARGET = 1e120
MIN_SPREAD = 1e-120

_YES_OR_NO = {"yes": True, "no": False, "true": True, "false": False}
_LONGEST_LABEL = 16  # parts of a tuple that names one column; a longer one holds values


@attrs.frozen(eq=False)
class Responses:
    """The targets, weights and counts of the rows that are `kept` (None for all).

    As in a table, a row's `weight` is that of all the rows that it `counts` as.

    `used` holds the positions of the frame's columns that they came from. Those that were given
    as values are listed in `strangers`, as they may yet prove to be copies of one of its columns.
    """

    targets: list[Column]
    weight: Floats
    counts: Floats | None
    kept: Mask | None
    used: set[int]
    strangers: list[Column]

    @property
    def rows(self) -> Ints:
        """The positions of the rows that are kept."""
        return np.arange(len(self.weight)) if self.kept is None else self.kept.nonzero()[0]


def read_responses(frame: Frame, target: Any, weights: Any, counts: Any = None) -> Responses:
    """Read the targets, weights and counts, less the rows that lack a target or weigh nothing."""
    if not frame.rows:
        raise ValueError("data has no rows; give a table with at least one")
    sources = _read_sources(frame, target, "target")
    targets = [source.column for source in sources]
    weight = np.ones(frame.rows)
    count = kept = None
    if weights is not None:
        sources.append(_read_one(frame, weights, "weights"))
        weight = checked_weights(sources[-1].column)
        if not (kept := weight > 0).any():
            raise ValueError("weights are all 0; give at least one row a positive weight")
    if counts is not None:
        sources.append(_read_one(frame, counts, "counts"))
        count = checked_counts(sources[-1].column)
        if not (kept := weight * count > 0).any():
            raise ValueError("counts are 0 in every row that has a weight; count at least one")
    if gaps := [column.known for column in targets if column.known is not None]:
        labelled = np.logical_and.reduce(gaps)
        names = listing([column.name for column in targets if column.known is not None])
        kept = labelled if kept is None else kept & labelled
        if not kept.any():
            raise ValueError(f"the target {names} is missing in every row; give it values")
        warn(f"left out {counted(int((~labelled).sum()), 'row')} with a missing target {names}")
    if kept is None or kept.all():
        kept = None
    else:
        targets = [column.take(kept) for column in targets]
        weight = weight[kept]
        count = None if count is None else count[kept]
    if weights is not None and np.average(weight, weights=count) < 1:
        weight = weight / weight.max()  # so that equal weights become exactly 1
        weight /= np.average(weight, weights=count)
    if count is not None:
        weight = weight * count
    used = {source.position for source in sources if source.position is not None}
    strangers = [source.column.take(kept) for source in sources if source.position is None]
    return Responses(targets, weight, count, kept, used, strangers)


def counts_in(frame: Frame, responses: Responses, features: Collection[str]) -> Floats | None:
    """Return the counts that were given, or else the weights if they are a frequency table's."""
    if responses.counts is not None or not could_be_counts(responses.weight):
        return responses.counts

    def readable(positions: Iterable[int]) -> Iterator[Floats]:
        for position in positions:
            with suppress(TypeError, ValueError):  # a column that is not needed may hold anything
                yield frame.column(position).take(responses.kept).floats()

    unused = [i for i in range(len(frame.names)) if i not in responses.used]
    # An array's columns are all features, whatever the tree calls them.
    tested = [i for i in unused if frame.names[i] in features or not frame.named]
    others = set(unused) - set(tested)
    targets = [column.floats() for column in responses.targets]
    found = is_frequency_table(responses.weight, targets, readable(tested), readable(others))
    return responses.weight if found else None


def read_groups(frame: Frame, groups: Any, kept: Mask | None) -> tuple[Ints, set[int]]:
    """Number each kept row's group, and return the positions of the columns that name them."""
    sources = _read_sources(frame, groups, "groups")
    columns = [source.column.take(kept) for source in sources]
    if gap := next((c for c in columns if c.known is not None), None):
        raise ValueError(
            f"groups {gap.name!r} is missing in some rows; give each of them a group, "
            "if need be one of its own"
        )
    codes = np.column_stack([column.as_nominal().values for column in columns])
    distinct, number = np.unique(codes, axis=0, return_inverse=True)
    if len(distinct) < 2:
        raise ValueError("groups puts all rows in one group, so none can be held out; give more")
    return number.ravel(), {s.position for s in sources if s.position is not None}


class _Source(NamedTuple):
    """A column that an argument gives, and its position if it is one of the frame's."""

    column: Column
    position: int | None


def _read_one(frame: Frame, given: Any, argument: str) -> _Source:
    sources = _read_sources(frame, given, argument)
    if len(sources) != 1:
        raise ValueError(f"{argument} must be one column, got {len(sources)}")
    return sources[0]


def _read_sources(frame: Frame, given: Any, argument: str) -> list[_Source]:
    if (names := _as_names(frame, given)) is not None:
        positions = [frame.find(name, argument) for name in names]
        return [_Source(frame.column(i), i) for i in positions]
    values = as_values(given, argument)
    frame.check_aligned(values, argument)
    if not values.names:
        raise ValueError(f"{argument} has no columns; give at least one")
    sources = []
    for i, name in enumerate(values.names):
        if not values.named and argument != "target":
            name = argument
        elif not values.named:
            name = "y" if len(values.names) == 1 else f"y{i}"
        column = read_column(name, values.cells(i))
        position = _namesake(frame, column, argument) if values.named else None
        while position is None and column.name in frame.names:
            column = attrs.evolve(column, name=f"{column.name}_")
        sources.append(_Source(column, position))
    return sources


def _as_names(frame: Frame, given: Any) -> Sequence[object] | None:
    """Return the names of columns that an argument holds, or None if it holds values."""
    if not isinstance(given, list | tuple):
        return [given] if isinstance(given, str | Integral) else None
    if isinstance(given, list) and len(given) == frame.rows:
        return None
    if isinstance(given, tuple) and len(given) <= _LONGEST_LABEL and frame.has(given):
        return [given]
    if not 0 < len(given) <= len(frame.names):
        return None
    found = list(map(frame.has, given))
    are_text = all(isinstance(name, str) for name in given)
    if len(given) == frame.rows:
        return given if are_text and all(found) else None
    return given if all(found) or (are_text and any(found)) else None


def _namesake(frame: Frame, series: Column, argument: str) -> int | None:
    """Return the position of the column that a series is, perhaps recoded, going by its name."""
    if series.name not in frame.names:
        return None
    position = frame.names.index(series.name)
    column = frame.column(position)
    if series.holds_the_same(column):
        return position
    if series.name.isdigit():  # any two frames number their columns alike
        return None
    if len(frame.names) > 1 and _is_recoding(series, column):
        warn(
            f"left out the column {series.name!r}, since {argument} is that column recoded; "
            "to use it as a feature, rename the series"
        )
        return position
    warn(
        f"{argument} has the name of the feature {series.name!r}, but other values; if it was "
        f"made from that column pass ignore=[{series.name!r}], and otherwise rename the series"
    )
    return None


def _is_recoding(one: Column, other: Column) -> bool:
    """Tell whether values correspond one to one: in the same order, or repeating alike."""
    ours, theirs = (_in_ticks(column).as_nominal() for column in (one, other))
    if len(ours.levels) != len(theirs.levels):
        return False
    if np.array_equal(ours.floats(), theirs.floats(), equal_nan=True):
        return True
    pairs = np.unique(np.nan_to_num([ours.floats(), theirs.floats()], nan=-1), axis=1).shape[1]
    values = len(ours.levels) + (ours.known is not None)
    return bool(pairs == values <= len(ours.values) / 2)


def _in_ticks(column: Column) -> Column:
    """Return durations as numbers, since as levels they are text and lose their order."""
    is_duration = column.values.dtype.kind == "m"
    return attrs.evolve(column, values=column.values.view(np.int64)) if is_duration else column


def checked_weights(column: Column, argument: str = "weights") -> Floats:
    column = attrs.evolve(column, name=argument)
    weight = column.as_numbers("give a number for each row").floats()
    if not (valid := (weight >= 0) & (weight < np.inf)).all():
        row = int(valid.argmin())
        raise ValueError(
            f"{argument} must be finite and not negative, got {weight[row]} in row {row}; "
            "use 0 to leave a row out"
        )
    if weight.max() > MAX_WEIGHT or weight.sum() > MAX_WEIGHT:
        raise ValueError(
            f"{argument} must total at most {MAX_WEIGHT:g}, got some as large as "
            f"{weight.max():g}; scale them down"
        )
    return weight


def checked_counts(column: Column) -> Floats:
    counts = checked_weights(column, "counts")
    if (broken := counts != np.rint(counts)).any():
        row = int(broken.argmax())
        raise ValueError(
            f"counts must be whole numbers of rows, got {counts[row]} in row {row}; "
            "to say how much each row matters, pass them as weights"
        )
    return counts


def check_class_count(classes: Sequence[Sequence[Label]], targets: Sequence[Column]) -> None:
    if (count := sum(map(len, classes))) > MAX_CLASSES:
        raise ValueError(
            f"the target {listing([column.name for column in targets])} has {count:,} classes, "
            f'and the limit is {MAX_CLASSES:,}; merge rare ones, or pass task="regression" '
            "if they are amounts"
        )


def amounts(column: Column, *, classes_will_do: bool = False) -> Floats:
    """Return a regression target, refusing one whose squares would overflow or vanish."""
    recode = f"recode it as {'1 and 0' if len(column.levels) == 2 else 'numbers'}"
    remedy = 'for classes, pass task="classification"' if classes_will_do else recode
    if column.kind != "date":
        column = _as_yes_or_no(column).as_numbers(remedy)
    y = column.exact_floats()
    low, high = float(y.min()), float(y.max())
    if max(-low, high) > MAX_TARGET:
        raise ValueError(
            f"the target {column.name!r} must be finite and within ±{MAX_TARGET:g}, "
            f"got {max(low, high, key=abs):g}; rescale it, or drop those rows"
        )
    if 0 < high - low < MIN_SPREAD:
        raise ValueError(
            f"the target {column.name!r} must vary by at least {MIN_SPREAD:g}, "
            f"got a range of {high - low:g}; scale it up"
        )
    return y


def _as_yes_or_no(column: Column) -> Column:
    """Return text that only says yes or no as booleans, whose mean is the share of yes."""
    said = [_YES_OR_NO.get(str(level).casefold()) for level in column.levels]
    return column if None in said else attrs.evolve(column, levels=tuple(map(bool, said)))


def stack(columns: Sequence[NDArray[Any]], dtype: type) -> NDArray[Any]:
    """Return `y[row, target]`, as a new C-contiguous array."""
    y: NDArray[Any] = np.empty((len(columns[0]), len(columns)), dtype)
    for i, values in enumerate(columns):
        y[:, i] = values
    return y
