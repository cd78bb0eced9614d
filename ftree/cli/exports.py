"""The subcommand that writes a saved model for another program."""

import sys
from argparse import Namespace
from pathlib import Path

import ftree
from ftree.cli import forests
from ftree.cli.outputs import check_outputs, deliver
from ftree.cli.recipes import load_model
from ftree.display.wording import printable
from ftree.saving.disk import write_atomically
from ftree.tree import Forest, Label, Model, Tree

SUFFIXES = {"sql": ".sql", "python": ".py", "onnx": ".onnx", "rules": ".txt"}
DIALECTS = "sqlite", "duckdb", "postgres", "mysql", "spark"  # by name, to spare --help the import

_FOR_SQL = "dialect", "proba", "label", "leaf", "target", "table"


def export(options: Namespace) -> str:
    """Write a saved tree as SQL, Python, ONNX or rules, or a forest as Python or ONNX."""
    check_outputs([options.model], [options.output])
    form = options.format or _format_of(options.output)
    given = [name for name in _FOR_SQL if getattr(options, name) not in (None, False)]
    if given and form != "sql":
        raise ValueError(f"--{given[0]} is for SQL, but the format is {form}; leave it out")
    model = load_model(options)
    if options.tree:
        model = forests.member(model, options.tree)
    if options.missing_one_way:
        model = ftree.route_missing_one_way(model)
    if form == "onnx":
        return _write_onnx(model, options.output)
    if form == "python":
        return deliver(ftree.to_python(model), options.output)
    if isinstance(model, Forest):
        raise ValueError(
            "a forest is exported with --format python or onnx; or pick a tree, as with --tree 1"
        )
    lines = [_sql(model, options)] if form == "sql" else ftree.rules(model)
    return deliver("".join(f"{line}\n" for line in lines), options.output)


def _format_of(path: str | None) -> str:
    suffix = Path(path).suffix.lower() if path else ".sql"
    for form, own in SUFFIXES.items():
        if own == suffix:
            return form
    raise ValueError(f"{path!r} ends in none of {', '.join(SUFFIXES.values())}; add --format")


def _write_onnx(model: Model, path: str | None) -> str:
    if path is None:
        raise ValueError("ONNX is not text; name a file, as with -o model.onnx")
    if ftree.route_missing_one_way(model) != model:
        raise ValueError(
            "ONNX sends a missing value down one branch, and this model does not; add "
            "--missing-one-way, which can change the answers for rows with missing values"
        )
    write_atomically(path, ftree.to_onnx(model).SerializeToString())
    return ""


def _sql(tree: Tree, options: Namespace) -> str:
    proba = options.proba or options.label is not None
    sql = ftree.to_sql(
        tree,
        dialect=options.dialect,
        output="leaf" if options.leaf else "probabilities" if proba else "prediction",
        label=_label(tree, options.label, options.target),
        target=options.target,
        table=options.table,
    )
    shown = options.output is None and sys.stdout.isatty()
    if shown and any(printable(line) != line for line in sql.split("\n")):
        raise ValueError("the SQL holds characters that a terminal may obey; write it with -o FILE")
    return sql


def _label(tree: Tree, text: str | None, target: str | None) -> Label | None:
    """Return the class that --label spells, which may be a number or a boolean."""
    parts = zip(tree.answer.names, tree.answer.parts, strict=True)
    labels = [label for name, part in parts if target in (None, name) for label in part.labels]
    return next((label for label in labels if str(label) == text), text)
