"""What each subcommand does. It returns the text for standard output."""

import os
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import ftree
from ftree import datasets, display, saving
from ftree.cli.terminal import note, to_csv
from ftree.data import Table, training_table
from ftree.data.columns import Column
from ftree.data.frames import as_frame
from ftree.data.identifiers import find_identifiers
from ftree.data.notices import counted, listing, quote
from ftree.saving.disk import write_atomically
from ftree.tree import Tree

EXAMPLES = {
    table.__name__: table for table in (datasets.weather, datasets.watermelon, datasets.fish)
}
# By name, so that only the subcommands that need the engine import it.
RECIPES = "id3", "c45", "cart", "optimal"
PRUNERS = "error-based", "cross-validated", "collapse", "none"
_PICTURES: dict[str, Callable[..., str]] = {
    ".svg": display.to_svg,
    ".dot": display.to_dot,
    ".txt": display.to_text,
}


def fit(options: Namespace) -> str:
    """Grow a tree from a table, and print it."""
    _check_outputs([options.file], [options.output, options.plot])
    draw = options.plot and _picture_format(options.plot)
    recipe = _recipe(options.recipe or "default", options)
    data, target = _training_data(options.file, options, options.weights)
    given = {"weights": options.weights, **_declared(options, data)}
    table = training_table(data, target, task=options.task or recipe.task, **given)
    _describe(table)
    if options.prune and not options.recipe:
        recipe = _recipe("c45" if table.task == "classification" else "cart", options)
    tree = recipe.fit(table)
    if options.output:
        saving.save(tree, options.output)
    if draw:
        write_atomically(options.plot, draw(tree).encode())
    return _text(tree)


def show(options: Namespace) -> str:
    """Print or draw a saved tree."""
    _check_outputs([options.model], [options.output])
    tree = saving.load(options.model)
    depth = "auto" if options.max_depth is None and not options.all else options.max_depth
    if not options.output:
        return _text(tree, depth)
    return _deliver(_picture_format(options.output)(tree, max_depth=depth), options.output)


def predict(options: Namespace) -> str:
    """Print a saved tree's prediction for each row of a table, as CSV."""
    _check_outputs([options.model, options.file], [options.output])
    tree = saving.load(options.model)
    answer = tree.answer
    if options.proba and not answer.classes:
        raise ValueError("--proba needs a tree with classes, got a regression tree; leave it out")
    data = _read(options.file, options, tree=tree)
    header: list[object] = list(answer.names)
    if options.proba:
        pairs = zip(answer.names, answer.classes, strict=True)
        header = [
            label if answer.is_bare else f"{name}={label}"
            for name, part in pairs
            for label in part.labels
        ]
        answers = np.hstack(answer.unpack(ftree.predict_proba(tree, data, unseen=options.unseen)))
    else:
        answers = ftree.predict(tree, data, unseen=options.unseen)
    return _deliver(to_csv(header, answers.reshape(len(answers), -1).tolist()), options.output)


def evaluate(options: Namespace) -> str:
    """Score a saved tree on a table that holds the right answers."""
    tree = saving.load(options.model)
    return f"{ftree.evaluate(tree, _read(options.file, options, tree=tree))}\n"


def compare(options: Namespace) -> str:
    """Cross-validate ID3, C4.5 and CART on some tables, and print the scores as Markdown."""
    from ftree import lab

    tables = {}
    for path in options.files:
        data, target = _training_data(path, options)
        tables[path] = data, target, {"task": options.task, **_declared(options, data)}
    tasks = {training_table(data, y, **given).task for data, y, given in tables.values()}
    if len(tasks) > 1:
        raise ValueError("some tables have classes and some numbers; compare each kind apart")
    recipes: dict[str, Any] = {name: getattr(ftree, name)() for name in ("id3", "c45", "cart")}
    if tasks == {"regression"}:  # of the three, only CART applies
        recipes = {
            "cart": ftree.cart(),
            "cart, pruned": ftree.cart(prune=ftree.prune.cross_validated()),
        }
    plan = {"folds": options.folds, "repeats": options.repeats, "seed": options.seed}
    return lab.compare(recipes, tables, n_jobs=options.jobs, **plan).to_markdown().rstrip() + "\n"


def _read(path: str, options: Namespace, **more: Any) -> dict[str, Any]:
    from ftree.files.reader import read_table  # pyarrow is slow to import
    from ftree.files.request import Request

    names = ("encoding", "separator", "missing", "header", "decimal", "day_first")
    request = Request(**{name: getattr(options, name) for name in names}, **more)
    try:
        return read_table(path, request)
    except ValueError as error:
        raise ValueError(f"{'standard input' if path == '-' else path}: {error}") from None


def _training_data(
    path: str | None, options: Namespace, weights: str | None = None
) -> tuple[dict[str, Any], tuple[str, ...]]:
    """Return the columns that a tree may use, and the names of the targets among them."""
    ordered = dict(options.ordered)
    needed = {*options.target, *options.keep, *ordered, weights or ""}
    if both := needed.intersection(options.ignore):
        raise ValueError(f"--ignore names {listing(sorted(both))}, which is also needed; drop one")
    if path is None:
        data: dict[str, Any] = EXAMPLES[options.example]()[0]
        ignored = as_frame(data).find_all(options.ignore, "--ignore")
        data = {name: data[name] for i, name in enumerate(data) if i not in ignored}
    else:
        data = _read(path, options, nominal=options.nominal, ignore=options.ignore, levels=ordered)
    frame = as_frame(data)
    frame.find_all(options.keep, "--keep")
    frame.find_all(ordered, "--ordered")
    target = tuple(options.target or [name for name in data if name != weights][-1:])
    frame.find_all(target, "--target")
    if target and not options.target:
        _check_default_target(frame.column(frame.find(target[0], "--target")))
    identifiers = find_identifiers(data, {*target, *needed, *options.nominal})
    if set(data) - {*identifiers, *target, weights}:
        for name, reason in identifiers.items():
            note(f"left out {name!r} as an identifier, since {reason}; --keep uses it")
            del data[name]
    return data, target


def _check_default_target(column: Column) -> None:
    if len(values := column.as_nominal().levels) < 2:
        held = f"only {listing(values)}" if values else "no value"
        raise ValueError(
            f"the last column, {column.name!r}, holds {held}, so there is nothing to predict; "
            "name the column to predict with --target"
        )


def _declared(options: Namespace, data: dict[str, Any]) -> dict[str, Any]:
    """Return the keywords that tell `fit` which columns are nominal or ordered."""
    ordered = dict(options.ordered)
    nominal = [name for name in options.nominal if name not in options.ignore]
    if getattr(options, "example", None) == "fish":  # its 0 and 1 are codes
        nominal = [name for name in data if name not in ordered]
    return {"nominal": nominal, "ordered": ordered}


def _recipe(name: str, options: Namespace) -> Any:
    settings = {} if options.max_depth is None else {"max_depth": options.max_depth}
    if name == "optimal" and (options.prune or not settings):
        raise ValueError("--recipe optimal needs --max-depth, such as 3, and takes no --prune")
    if options.prune and name != "default":
        pruner = options.prune.replace("-", "_")
        settings["prune"] = None if pruner == "none" else getattr(ftree.prune, pruner)()
    return getattr(ftree, name)(**settings)


def _describe(table: Table) -> None:
    """Say how the columns were read."""
    sizes = " and ".join(f"{len(classes):,}" for classes in table.classes)
    task = f"{sizes} class{'es' * (sizes != '1')}" if sizes else "regression"
    note(f"{counted(len(table), 'row')}; target {listing(table.schema.targets)} ({task})")
    titles = {"number": "numeric", "date": "dates", "ordered": "ordered", "nominal": "nominal"}
    for kind, title in titles.items():
        if names := [feature.name for feature in table.schema.features if feature.kind == kind]:
            note(f"{title}: {listing(names, 40)}")
    gaps = zip(table.schema.features, np.isnan(table.x).sum(axis=0).tolist(), strict=True)
    if counts := [f"{quote(feature.name)} {count:,}" for feature, count in gaps if count]:
        note(f"missing cells: {', '.join(counts)}")


def _text(tree: Tree, depth: Any = "auto") -> str:
    text = display.to_text(tree, max_depth=depth)
    return text.replace("to_text(tree, max_depth=None)", "ftree show --all") + "\n"


def _picture_format(path: str) -> Callable[..., str]:
    if (suffix := Path(path).suffix.lower()) not in _PICTURES:
        raise ValueError(f"a picture's name must end in {', '.join(_PICTURES)}, got {path!r}")
    return _PICTURES[suffix]


def _deliver(text: str, path: str | None) -> str:
    """Write the result to a file if one was named, and otherwise return it."""
    if path is None:
        return text
    write_atomically(path, text.encode())
    return ""


def _check_outputs(inputs: list[str | None], outputs: list[str | None]) -> None:
    """Refuse, before any work, an output that has no folder or would replace a file in use."""
    used = [_identity(path) for path in inputs if path]
    for path in outputs:
        if path is None:
            continue
        full = Path(path).expanduser()
        if path == "-" or full.is_dir() or not full.parent.is_dir():
            raise ValueError(f"an output must be a file in a folder that exists, got {path!r}")
        if _identity(path) in used:
            raise ValueError(f"writing {path!r} would overwrite a file in use; choose another name")
        used.append(_identity(path))


def _identity(path: str) -> object:
    """Return something that all the names of a file share, links and standard input included."""
    path = os.path.expanduser(path)
    try:
        status = os.stat(0 if path == "-" else path)
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino
