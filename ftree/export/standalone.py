"""A decision tree or a forest, written by ftree. It needs nothing but Python.

`predict(row)` takes a mapping from column names to values, or a sequence in the order of COLUMNS.
None and NaN are missing.
"""

import datetime as dt
import re
from collections.abc import Iterator, Mapping, Sequence
from math import inf  # noqa: F401 (for the tables)
from numbers import Number
from typing import Any

Row = Mapping[Any, Any] | Sequence[Any]
Node = tuple[Any, ...]  # (values, estimates, tests, fallback), as `_ends` reads them
End = tuple[Node, float | None]
Estimates = list[list[float]]  # for each target, its number or the shares of its classes

# The tables are filled in at the end.
TIE = 0.0  # scores this close, relative to their size, are equal
COLUMNS: list[str] = []  # every feature, tested or not
TARGETS: tuple[str, ...] = ()
ZONED: dict[str, bool] = {}  # whether a date must have a time zone, or must lack one
FEATURES: dict[str, Any] = {}  # "number", "date" (seconds since 1970), or the levels
CLASSES: tuple[tuple[Any, ...], ...] = ()  # for each target; empty for regression
BARE = True  # whether the answer is one label or number, and not a tuple of them
REGRESSORS: tuple[str, ...] = ()  # if the nodes hold lines in some features
COSTS: Any = None  # [true class][predicted class], or None
IS_FOREST = False  # then the answer comes from the mean of the trees' estimates
POOL: Any = None  # for a forest that pools, the answer given the values of a row's leaves
TREES: list[list[Node]] = []


def predict(row: Row) -> Any:
    """Return the row's label or number, or a tuple of them for several targets or a vector."""
    ends = _ends_in_each_tree(row)
    (values, _, _, _), share = ends[0][0]
    if POOL:
        return _single(POOL([leaf[0] for ((leaf, _),) in ends]))
    if REGRESSORS:
        return _on_line([mean for (mean,) in _mean(ends)], _by_name(row))
    if share is None and not IS_FOREST:
        return _single(values)
    if not CLASSES:
        return _single([mean for (mean,) in _mean(ends)])
    return _single([CLASSES[i][_choose(p)] for i, p in enumerate(_mean(ends))])


def predict_proba(row: Row) -> Any:
    """Return the probability of each of CLASSES, or a tuple with such a list for each target."""
    if not CLASSES:
        raise ValueError("a regression tree has no classes; use predict")
    return _single(_mean(_ends_in_each_tree(row)))


def _ends_in_each_tree(row: Row) -> list[list[End]]:
    named = _by_name(row)
    cells = {name: _read(name, kind, _cell(named, name)) for name, kind in FEATURES.items()}
    return [list(_ends(nodes, cells)) for nodes in TREES]


def _ends(nodes: list[Node], cells: dict[str, Any]) -> Iterator[End]:
    """Yield the nodes where a row ends, each with its share of it (None if it was never divided).

    A row follows the first of a node's tests that can place it, and otherwise its fallback: one
    node, a share for each of several, or None to end here.
    """
    pending: list[tuple[int, float | None]] = [(0, None)]
    while pending:
        node, share = pending.pop()
        _, _, tests, fallback = nodes[node]
        placed = (_place(_value(feature, cells), *test) for feature, *test in tests)
        step = next((child for child in placed if child is not None), fallback)
        if step is None:
            yield nodes[node], share
        elif isinstance(step, dict):
            whole = 1.0 if share is None else share
            pending += [(child, whole * part) for child, part in step.items()]
        else:
            pending.append((step, share))


def _by_name(row: Any) -> dict[str, Any]:
    if hasattr(row, "keys"):
        return {str(name): cell for name, cell in dict(row).items()}
    if len(row) == len(COLUMNS):
        return dict(zip(COLUMNS, row, strict=True))
    # A row of an array that held the target or an ignored column in training may still hold it.
    names = [f"x{i}" for i in range(len(row))]
    intact = names[: len(COLUMNS)] == COLUMNS and TARGETS[0] not in names
    if intact or not set(COLUMNS) <= set(names):
        raise ValueError(f"a row without names must hold {COLUMNS}, got {len(row)} values")
    return dict(zip(names, row, strict=True))


def _cell(row: dict[str, Any], name: str) -> Any:
    """Find a column by its name, or by the one spare name that differs only in letter case."""
    if name in row:
        return row[name]
    known = {*COLUMNS, *TARGETS}
    alike = [other for other in {*row, *known} if other.casefold() == name.casefold()]
    spare = [other for other in alike if other not in known]
    if len(spare) != 1 or len(alike) != 2:
        raise ValueError(f"the tree needs the column {name!r}, but the row has {list(row)}; add it")
    return row[spare[0]]


def _value(feature: Any, cells: dict[str, Any]) -> Any:
    """A feature is a column's name, or pairs of a name and a coefficient, to add up in order."""
    if isinstance(feature, str):
        return cells[feature]
    total = 0.0
    for name, coefficient in feature:
        if cells[name] is None:
            return None
        total += coefficient * cells[name]
    return total if total == total else None


def _place(cell: Any, test: Any, below: int = 0, above: int = 0) -> Any:
    if cell is None:
        return None
    if isinstance(test, dict):
        return test.get(cell)
    return below if cell <= test else above


def _mean(ends_by_tree: list[list[End]]) -> Estimates:
    by_tree = [
        _add([(estimates, share) for (_, estimates, _, _), share in ends]) for ends in ends_by_tree
    ]
    totals = _add([(estimates, None) for estimates in by_tree])
    return [[total / len(by_tree) for total in own] for own in totals]


def _add(terms: list[tuple[Estimates, float | None]]) -> Estimates:
    """Add up some estimates, each times its share if it has one."""
    first, _ = terms[0]
    totals = [[0.0] * len(estimate) for estimate in first]
    for estimates, share in terms:
        for target, estimate in enumerate(estimates):
            for i, number in enumerate(estimate):
                totals[target][i] += number if share is None else share * number
    return totals


def _on_line(line: list[float], row: dict[str, Any]) -> float:
    """A line is its intercept, its slopes, and what each regressor adds where it is missing."""
    total = 0.0
    for i, name in enumerate(REGRESSORS, start=1):
        if (cell := _read(name, "number", _cell(row, name))) is None:
            total += line[i + len(REGRESSORS)]
        elif line[i]:
            total += line[i] * cell
    return line[0] + total


def _choose(probabilities: list[float]) -> int:
    """Return the position of the likeliest class, or of the cheapest; the first on a tie."""
    scores = probabilities
    classes = range(len(probabilities))
    if COSTS:
        scores = [-sum(p * COSTS[true][i] for true, p in enumerate(probabilities)) for i in classes]
    best = max(scores)
    return next(i for i in classes if scores[i] >= best - TIE * abs(best))


def _single(parts: Any) -> Any:
    return parts[0] if BARE else tuple(parts)


def _read(name: str, kind: Any, cell: Any) -> Any:
    """Return a cell as the tests expect it, or None if it is missing."""
    if cell is None or type(cell).__name__ == "NAType" or cell != cell:
        return None
    if isinstance(kind, tuple):
        cell = _as_level(cell)
    if type(cell).__name__ == "datetime64":
        cell = cell.astype("datetime64[us]")
    if type(cell).__name__ == "timedelta64" and kind == "number":
        whole = cell.astype("timedelta64[s]")
        cell = whole.astype(int) + (cell - whole) / type(cell)(1, "s")
    if type(cell).__module__ == "numpy":
        cell = cell.item()
    if kind == "date" and isinstance(cell, str):
        if cell.strip() in ("", "NA"):
            return None
        if re.match(r"\d{4}-\d\d-\d\d", cell):
            cell = dt.datetime.fromisoformat(cell)
    if kind == "date" and isinstance(cell, dt.date):
        return _seconds(name, cell)
    if kind == "number" and isinstance(cell, dt.timedelta):
        return _in_seconds(cell)
    if kind == "number" and isinstance(cell, Number):
        return float(cell)  # type: ignore[arg-type]
    if isinstance(kind, tuple) and isinstance(cell, str | Number):
        return _level(kind, cell)
    expected = "text, a number or a boolean" if isinstance(kind, tuple) else f"a {kind}"
    raise TypeError(f"{name!r} must be {expected}, got {cell!r}; convert it, or pass None")


def _seconds(name: str, date: dt.date) -> float:
    moment = date if isinstance(date, dt.datetime) else dt.datetime.combine(date, dt.time())
    if ZONED.get(name, bool(moment.tzinfo)) != bool(moment.tzinfo):
        wanted = "a time zone" if ZONED[name] else "no time zone"
        raise ValueError(f"{name!r} must have {wanted}, as in training, got {date}; convert it")
    return _in_seconds(moment - dt.datetime(1970, 1, 1, tzinfo=dt.UTC if moment.tzinfo else None))


def _in_seconds(elapsed: dt.timedelta) -> float:
    nanoseconds = 1000 * elapsed.microseconds + getattr(elapsed, "nanoseconds", 0)
    return elapsed.days * 86_400 + elapsed.seconds + nanoseconds / 1e9


def _as_level(cell: Any) -> Any:
    """Bytes, durations and dates are levels as text. A date is in UTC, and as short as can be."""
    if isinstance(cell, dt.timedelta) or type(cell).__name__ == "timedelta64":
        return _as_days_and_clock(cell)
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, dt.datetime) and cell.tzinfo:
        cell = cell.astimezone(dt.UTC).replace(tzinfo=None)
    if type(cell).__name__ == "datetime64":
        text = str(cell if "." in str(cell) else cell.astype("datetime64[s]"))
    elif isinstance(cell, dt.date):
        text = cell.isoformat()
    else:
        return cell
    if "." in text:
        text = re.sub(r"\.?(000)+$", "", text)
    return text.removesuffix("T00:00:00").removesuffix(":00")


def _as_days_and_clock(elapsed: Any) -> str:
    if isinstance(elapsed, dt.timedelta):
        days, seconds = elapsed.days, elapsed.seconds
        nanoseconds = 1000 * elapsed.microseconds + getattr(elapsed, "nanoseconds", 0)
    else:
        days, rest = divmod(elapsed, type(elapsed)(1, "D"))
        seconds, nanoseconds = divmod(int(rest.astype("timedelta64[ns]").astype("int64")), 10**9)
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{nanoseconds:09}"
    clock = clock.removesuffix("000").removesuffix(".000000")
    return f"{days} days {'+' if days < 0 else ''}{clock}"


def _level(levels: tuple[Any, ...], cell: Any) -> Any:
    """Let text match the number or boolean that it spells, if only one level does."""
    if not levels or isinstance(cell, str) == isinstance(levels[0], str):
        return cell
    matches = [level for level in levels if _spelled(level) == _spelled(cell)]
    return matches[0] if len(matches) == 1 else None


def _spelled(cell: Any) -> Any:
    text = cell.lower() if isinstance(cell, str) else ""
    if number := re.fullmatch(r"[-+]?[0-9]{1,99}(\.[0-9]*)?", text):
        return float(text) if number[1] else int(text)
    return text == "true" if text in ("true", "false") else cell
