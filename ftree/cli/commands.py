"""What each subcommand does. It returns the text for standard output."""

from argparse import Namespace
from typing import Any

import numpy as np

import ftree
from ftree import display, saving
from ftree.cli import forests, pictures
from ftree.cli.outputs import check_outputs, deliver
from ftree.cli.recipes import for_table, kept_features, load_model, recipe_for
from ftree.cli.tables import cells_of, declared, describe, read_file, training_data
from ftree.cli.terminal import to_csv
from ftree.conventions import Range
from ftree.data import Table, training_table
from ftree.data.frames import as_frame
from ftree.display.outline import Depth
from ftree.tree import Forest, Tree


def fit(options: Namespace) -> str:
    """Grow a tree or a forest from a table, and print it."""
    from ftree.fitting import table_for
    from ftree.prediction.commonest import noting_commonest

    check_outputs([options.file], [options.output, options.plot])
    if options.plot and options.trees:
        raise ValueError(
            "--plot draws one tree, and --trees grows a forest; save it with -o MODEL, "
            "and draw one with ftree show MODEL --tree 1 -o tree.svg"
        )
    if options.plot:
        pictures.check_format(options.plot)
    data, target = training_data(options.file, options)
    recipe = recipe_for(options.recipe, options)
    never_split = [name for name in options.regressor if name in options.ignore]
    given = {"weights": options.weights, "counts": options.counts, "ignore": never_split}
    given |= declared(options, data)
    table = table_for([recipe], data, target, task=options.task, **given)
    describe(table, options)
    recipe = for_table(recipe, table, options)
    validation = "" if options.cv is None else _validation(table, recipe, options.cv)
    working = _working(recipe, table, options.all) if options.why else ""
    tree = noting_commonest(recipe.fit(table), table)
    if options.output:
        saving.save(tree, options.output)
    if options.plot:
        pictures.write(tree, options.plot, table=table)
    if isinstance(tree, Forest):
        return forests.report(tree, table, recipe) + validation
    return _text(tree, None if options.all else "auto") + working + validation


def show(options: Namespace) -> str:
    """Print or draw a saved tree, or sum up a saved forest."""
    check_outputs([options.model], [options.output])
    tree = load_model(options)
    if options.tree:
        tree = forests.member(tree, options.tree)
    if isinstance(tree, Forest):
        drawn = options.output and pictures.check_format(options.output) != ".txt"
        if drawn or options.max_depth is not None:
            raise ValueError("a forest cannot be drawn or folded; pick a tree, as with --tree 1")
        return deliver(forests.summary(tree, every_feature=options.all), options.output)
    depth: Depth = "auto" if options.max_depth is None and not options.all else options.max_depth
    if not options.output:
        return _text(tree, depth)
    pictures.write(tree, options.output, depth)
    return ""


def predict(options: Namespace) -> str:
    """Print a saved tree's or forest's prediction for each row of a table, as CSV."""
    check_outputs([options.model, options.file], [options.output])
    tree = load_model(options)
    answer = tree.row_answer
    if options.proba and not answer.classes:
        raise ValueError("--proba needs a tree with classes, got a regression tree; leave it out")
    data = read_file(options.file, options, tree=tree, verbatim=options.id)
    as_frame(data).find_all(options.id, "--id")
    header: list[object] = list(answer.names)
    if options.proba:
        pairs = zip(answer.names, answer.classes, strict=True)
        header = [
            label if answer.is_bare else f"{name}={label}"
            for name, part in pairs
            for label in part.labels
        ]
        answers = np.hstack(answer.unpack(ftree.predict_proba(tree, data, unseen=options.unseen)))
    elif options.times:
        header = [f"survival at {display.wording.exact(time)}" for time in options.times]
        answers = ftree.predict_survival(tree, data, options.times, unseen=options.unseen)
    else:
        answers = ftree.predict(tree, data, unseen=options.unseen)
    if options.interval is not None:
        header = ["rate" if tree.objective.name == "poisson" else "effect", "low", "high"]
        ends = ftree.predict_interval(tree, data, options.interval, unseen=options.unseen)
        answers = np.column_stack([answers, ends])
    rows = answers.reshape(len(answers), -1).tolist()
    ids = [cells_of(data[name]) for name in options.id]
    rows = [[*own, *row] for *own, row in zip(*ids, rows, strict=True)]
    return deliver(to_csv([*options.id, *header], rows), options.output)


def evaluate(options: Namespace) -> str:
    """Score a saved tree or forest on a table that holds the right answers."""
    from ftree.objectives.recorded import objective_of

    tree = load_model(options)
    data = read_file(options.file, options, tree=tree, side=objective_of(tree).reads)
    return f"{ftree.evaluate(tree, data)}\n"


def compare(options: Namespace) -> str:
    """Cross-validate the default, ID3, C4.5 and CART on some tables, and print Markdown."""
    from ftree import lab

    tables = {}
    for path in options.files:
        data, target = training_data(path, options)
        tables[path] = data, target, {"task": options.task, **declared(options, data)}
    tasks = {training_table(data, y, **given).task for data, y, given in tables.values()}
    if len(tasks) > 1:
        raise ValueError("some tables have classes and some numbers; compare each kind apart")
    recipes: dict[str, Any] = {name: getattr(ftree, name)() for name in ("id3", "c45", "cart")}
    if tasks == {"regression"}:  # of the three, only CART applies
        recipes = {
            "cart": ftree.cart(),
            "cart, pruned": ftree.cart(prune=ftree.prune.cross_validated()),
        }
    recipes = {"default": ftree.default(keep=kept_features(options)), **recipes}
    if options.trees:
        recipes["forest"] = ftree.forest(trees=options.trees, seed=options.seed)
    settings = "folds", "repeats", "seed", "metric", "checkpoint"
    plan = {name: getattr(options, name) for name in settings}
    return lab.compare(recipes, tables, n_jobs=options.jobs, **plan).to_markdown().rstrip() + "\n"


def _validation(table: Table, recipe: Any, folds: int) -> str:
    from ftree.lab.validation import cross_validate

    Range(2, whole=True).check("--cv", folds)
    return (
        f"\nOn held-out rows, in {folds} folds:\n{cross_validate(table, recipe, folds, seed=0)}\n"
    )


def _working(recipe: Any, table: Table, in_full: bool) -> str:
    from ftree.cli.working import of_every_node

    return of_every_node(recipe, table, in_full)


def _text(tree: Tree, depth: Any = "auto") -> str:
    text = display.to_text(tree, max_depth=depth)
    return text.replace("to_text(tree, max_depth=None)", "ftree show --all") + "\n"
