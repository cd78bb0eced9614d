"""From a file and the options to the columns that a subcommand works on."""

from argparse import Namespace
from typing import Any

import numpy as np

from ftree import datasets
from ftree.cli.recipes import part_levels, read_propensity, side_columns
from ftree.cli.terminal import note
from ftree.data import Rows, Table
from ftree.data.columns import Column
from ftree.data.frames import as_frame
from ftree.data.identifiers import identifies
from ftree.data.notices import counted, listing, quote
from ftree.data.training import feature_from

EXAMPLES = {
    table.__name__: table for table in (datasets.weather, datasets.watermelon, datasets.fish)
}


def read_file(path: str, options: Namespace, **more: Any) -> dict[str, Any]:
    from ftree.files.reader import read_table  # pyarrow is slow to import
    from ftree.files.request import Request

    names = ("encoding", "separator", "missing", "header", "decimal", "day_first", "numeric")
    request = Request(**{name: getattr(options, name) for name in names}, **more)
    try:
        return read_table(path, request)
    except ValueError as error:
        raise ValueError(f"{'standard input' if path == '-' else path}: {error}") from None


def cells_of(column: Any) -> list[Any]:
    """Return the values of a column that was read, with None for a missing number."""
    cells = column.to_pylist() if hasattr(column, "to_pylist") else column.tolist()
    return [cell if cell == cell else None for cell in cells]


def training_data(path: str | None, options: Namespace) -> tuple[dict[str, Any], tuple[str, ...]]:
    """Return the columns that a tree may use, and the names of the targets among them."""
    ordered = dict(options.ordered)
    regressors = getattr(options, "regressor", [])
    needed = {*options.target, *options.keep, *ordered, *side_columns(options)}
    ignore = [name for name in options.ignore if name not in regressors]  # those stay in the lines
    if both := needed.intersection(ignore):
        raise ValueError(f"--ignore names {listing(sorted(both))}, which is also needed; drop one")
    if path is None:
        data: dict[str, Any] = EXAMPLES[options.example]()[0]
        ignored = as_frame(data).find_all(ignore, "--ignore")
        data = {name: data[name] for i, name in enumerate(data) if i not in ignored}
    else:
        data = read_file(
            path,
            options,
            nominal=[*options.nominal, *filter(None, [options.groups])],
            ignore=ignore,
            levels=ordered,
        )
    part_levels(options, data)
    read_propensity(options, data)
    roles = set(side_columns(options))
    frame = as_frame(data)
    frame.find_all(options.keep, "--keep")
    for option in "groups", "event", "exposure", "treatment", "propensity", "regressor":
        if isinstance(names := getattr(options, option, None), str | list):
            frame.find_all(names, f"--{option}")
    frame.find_all(ordered, "--ordered")
    target = tuple(
        options.target or [name for name in data if name not in {*roles, *regressors}][-1:]
    )
    frame.find_all(target, "--target")
    if target and not options.target:
        _check_default_target(frame.column(frame.find(target[0], "--target")), options)
    identifiers = _identifiers(data, {*target, *needed, *roles, *regressors, *options.nominal})
    if set(data) - {*identifiers, *target, *roles}:
        for name, reason in identifiers.items():
            note(f"left out {name!r} as an identifier, since {reason}; --keep uses it")
            del data[name]
    return data, target


def _identifiers(data: dict[str, Any], exempt: set[str]) -> dict[str, str]:
    """Return the file's row labels and the library's identifiers, each with the reason."""
    frame = as_frame(data)
    found = {}
    for position, name in enumerate(frame.names):
        if name in exempt or frame.rows < 3:
            continue
        column = frame.column(position)
        if column.kind == "nominal":
            column = column.as_nominal()
        # pandas writes its row labels without a name, and the reader calls them x0.
        is_unnamed = name == "x0" and "x1" not in frame.names
        labels_rows = position == 0 and _labels_rows(column, is_unnamed)
        if labels_rows or identifies(feature_from(column), column.floats()):
            is_text = column.kind == "nominal"
            found[name] = "its text differs in every row" if is_text else "it only numbers the rows"
    return found


def _labels_rows(first: Column, is_unnamed: bool) -> bool:
    """Tell whether a file's first column is the row numbers that many programs write there.

    It is if it counts up in ones, unless it starts where ages or years might. Any other distinct
    integers are if the column has no name.
    """
    if first.kind != "number" or first.known is not None or first.values.dtype.kind == "m":
        return False
    values, ordered = first.values, np.sort(first.values)
    start, steps = ordered[0], np.diff(ordered)
    counts_up = (steps == 1).all() and (len(values) >= 10 or (values == ordered).all())
    if counts_up and (start in (0, 1) or (start >= 100 and not 1500 < start < 2100)):
        return True
    return is_unnamed and values.dtype.kind != "f" and bool(steps.all())


def _check_default_target(column: Column, options: Namespace) -> None:
    meant = options.task or column.name in {*options.nominal, *dict(options.ordered)}
    if column.kind == "date" and not meant:
        raise ValueError(
            f"the last column, {column.name!r}, holds dates; "
            "name the column to predict with --target"
        )
    if len(values := column.as_nominal().levels) < 2:
        held = f"only {listing(values)}" if values else "no value"
        raise ValueError(
            f"the last column, {column.name!r}, holds {held}, so there is nothing to predict; "
            "name the column to predict with --target"
        )


def declared(options: Namespace, data: dict[str, Any]) -> dict[str, Any]:
    """Return the keywords that tell `fit` which columns are nominal, ordered or groups."""
    ordered = dict(options.ordered)
    nominal = [name for name in options.nominal if name not in options.ignore]
    if getattr(options, "example", None) == "fish":  # its 0 and 1 are codes
        nominal = [name for name in data if name not in ordered]
    return {"nominal": nominal, "ordered": ordered, "groups": options.groups}


def describe(table: Table, options: Namespace) -> None:
    """Say how the columns were read."""
    sizes = " and ".join(f"{len(classes):,}" for classes in table.classes)
    noun = "class" if sizes == "1" else "classes"
    task = f"{sizes} {noun}" if sizes else "regression"
    rows = counted(len(table), "row") + _flagged(table, options)
    note(f"{rows}; target {listing(table.schema.targets)} ({task})")
    titles = {"number": "numeric", "date": "dates", "ordered": "ordered", "nominal": "nominal"}
    for kind, title in titles.items():
        if names := [feature.name for feature in table.schema.features if feature.kind == kind]:
            note(f"{title}: {listing(names, 40)}")
    gaps = zip(table.schema.features, np.isnan(table.x).sum(axis=0).tolist(), strict=True)
    if counts := [f"{quote(feature.name)} {count:,}" for feature, count in gaps if count]:
        note(f"missing cells: {', '.join(counts)}")


def _flagged(table: Table, options: Namespace) -> str:
    """Count the rows that were read as events or as treated, so that a wrong coding shows."""
    if options.event:
        said = "with the event"
        reading = options.event, "event", "that the event was seen", "seen"
    elif options.treatment:
        said = "treated"
        reading = options.treatment, "treatment", "treated", "treated"
    else:
        return ""
    from ftree.families.column_readers import Flags

    flags = Flags(*reading, options.level)(Rows.everyone(table))
    return f", {np.count_nonzero(flags):,} {said}"
