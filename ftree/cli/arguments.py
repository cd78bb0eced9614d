"""The command's options."""

import argparse
import csv
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from ftree.cli import commands, exports
from ftree.cli.recipes import PRUNERS, RECIPES
from ftree.cli.tables import EXAMPLES


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}; see {self.prog} --help")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        from importlib.metadata import version  # slow to import

        print("ftree", version("ftree"))
        parser.exit()


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(
        prog="ftree",
        description="Grow decision trees from tables, and use them.",
        epilog="Try: ftree fit --example watermelon",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[[argparse.Namespace], str]) -> argparse.ArgumentParser:
        sub = subparsers.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        sub.set_defaults(run=run)
        return sub

    fit = command(commands.fit)
    source = fit.add_mutually_exclusive_group(required=True)
    source.add_argument("file", metavar="FILE", nargs="?", help=_FILE)
    source.add_argument("--example", choices=EXAMPLES, help="a built-in table")
    fit.add_argument(
        "--recipe", choices=RECIPES, help="default: a small tree, with nothing to tune"
    )
    fit.add_argument(
        "--prune",
        nargs="?",
        const="cross-validated",
        choices=PRUNERS,
        type=lambda name: name.replace("_", "-"),
        help="replace the recipe's pruning; alone, it means cross-validated",
    )
    fit.add_argument(
        "--trees", type=_count, metavar="N", help="grow a forest of N trees, by default of CART"
    )
    fit.add_argument("--max-depth", type=int, metavar="N", help="at most N tests on a path")
    fit.add_argument("--max-leaves", type=int, metavar="N", help="at most N leaves")
    fit.add_argument("--min-leaf", type=float, metavar="N", help="at least N rows in a leaf")
    fit.add_argument("--weights", metavar="COL", help="how much each row matters")
    fit.add_argument("--counts", metavar="COL", help="how many rows each row stands for")
    fit.add_argument(
        "--class-weights",
        type=_class_weights,
        metavar="balanced|CLASS=N,...",
        help="make the classes weigh the same, or count some classes' rows N times",
    )
    fit.add_argument("--cv", type=int, metavar="N", help="score the recipe on N held-out folds")
    fit.add_argument(
        "--why", action="store_true", help="show the working: each node's entropies and gains"
    )
    fit.add_argument("--all", action="store_true", help="fold none of a large tree or its working")
    fit.add_argument("-o", "--output", metavar="MODEL", help="save the tree or forest as JSON")
    fit.add_argument(
        "--plot", metavar="FILE", help="draw the tree, as .svg, .html, .png, .pdf or .dot"
    )
    fit.add_argument(
        "--monotonic",
        action="append",
        type=_direction,
        metavar="COL=up|down",
        help="make the prediction rise or fall along a column",
    )
    _add_family_options(fit)
    _add_column_options(fit)
    _add_file_options(fit)

    show = command(commands.show)
    show.add_argument("model", metavar="MODEL", help=_MODEL)
    show.add_argument("--tree", type=_count, metavar="N", help="a forest's Nth tree, from 1")
    depth = show.add_mutually_exclusive_group()
    depth.add_argument("--max-depth", type=int, metavar="N", help="fold what is deeper")
    depth.add_argument("--all", action="store_true", help="fold nothing")
    show.add_argument(
        "-o", "--output", metavar="FILE", help="write a picture, named as for fit --plot"
    )

    predict, evaluate = command(commands.predict), command(commands.evaluate)
    for sub in (predict, evaluate):
        sub.add_argument("model", metavar="MODEL", help=_MODEL)
        sub.add_argument("file", metavar="FILE", help=_FILE)
        _add_file_options(sub)
    output = predict.add_mutually_exclusive_group()
    output.add_argument("--proba", action="store_true", help="give each class's probability")
    output.add_argument(
        "--times",
        type=_numbers,
        metavar="T,...",
        help="give a survival tree's curve at these times",
    )
    output.add_argument(
        "--interval",
        nargs="?",
        const=0.95,
        type=float,
        metavar="LEVEL",
        help="add the confidence interval of an effect or a rate (default: 0.95)",
    )
    predict.add_argument(
        "--id", action="append", default=[], metavar="COL", help="copy a column to the output"
    )
    predict.add_argument(
        "--unseen",
        choices=("missing", "error", "abstain"),
        default="missing",
        help="what a level unseen in training does (default: missing)",
    )
    predict.add_argument("-o", "--output", metavar="CSV", help="write to a file")

    _add_export_options(export := command(exports.export))
    for sub in (fit, show, predict, evaluate, export):
        sub.add_argument(
            "--costs",
            type=_by_class,
            metavar="CLASS=N,...",
            help="what it costs to miss each class, or else 1; the answer is the cheapest",
        )

    compare = command(commands.compare)
    compare.add_argument("files", metavar="FILE", nargs="+", help=_FILE)
    for name, default in (("--folds", 5), ("--repeats", 1), ("--seed", 0), ("--jobs", 1)):
        compare.add_argument(
            name, type=int, default=default, metavar="N", help=f"default: {default}"
        )
    compare.add_argument(
        "--metric",
        metavar="NAME",
        action="append",
        help="such as auc, log_loss or rmse; may be repeated (default: accuracy or r2)",
    )
    compare.add_argument("--checkpoint", metavar="FILE", help="keep finished fits, to resume from")
    compare.add_argument("--trees", type=_count, metavar="N", help="add a forest of N trees")
    _add_column_options(compare)
    _add_file_options(compare)

    arguments = sys.argv[1:] if argv is None else argv
    return parser.parse_args(arguments or ["--help"])


_FILE = "a table (CSV, Excel, Parquet, ARFF, C4.5), or - for standard input"
_MODEL = "a tree or a forest saved by fit -o"


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"must be a whole number from 1, got {text!r}")
    return int(text)


def _order(text: str) -> tuple[str, list[str]]:
    """Read COL=LOW,MID,HIGH. The levels are a row of CSV, so one with a comma can be quoted."""
    name, _, row = text.partition("=")
    levels = [level.strip() for level in next(csv.reader([row], skipinitialspace=True), [])]
    if not name or len(levels) < 2 or not all(levels):
        raise argparse.ArgumentTypeError(f"must be like size=S,M,L, got {text!r}")
    return name, levels


def _class_weights(text: str) -> str | dict[str, float]:
    return text if text == "balanced" else _by_class(text, "balanced, or like")


def _by_class(text: str, wanted: str = "like") -> dict[str, float]:
    """Read CLASS=N,... as a row of CSV."""
    pairs = [pair.rpartition("=") for pair in next(csv.reader([text], skipinitialspace=True), [])]
    with suppress(ValueError):
        if pairs and all(name for name, _, _ in pairs):
            return {name.strip(): float(factor) for name, _, factor in pairs}
    raise argparse.ArgumentTypeError(f"must be {wanted} yes=5,no=1, got {text!r}")


def _direction(text: str) -> tuple[str, int]:
    name, _, direction = text.rpartition("=")
    signs = {"up": 1, "1": 1, "down": -1, "-1": -1}
    if not name or direction not in signs:
        raise argparse.ArgumentTypeError(f"must be like age=up or debt=down, got {text!r}")
    return name, signs[direction]


def _numbers(text: str, example: str = "30,365") -> list[float]:
    with suppress(ValueError):
        return [float(number) for number in text.split(",")]
    raise argparse.ArgumentTypeError(f"must be numbers like {example}, got {text!r}")


def _add_export_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=_MODEL)
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="write a .sql, .py, .onnx or .txt file"
    )
    parser.add_argument(
        "--format", choices=exports.SUFFIXES, help="default: as the file's name says, or sql"
    )
    parser.add_argument("--tree", type=_count, metavar="N", help="a forest's Nth tree, from 1")
    parser.add_argument(
        "--missing-one-way",
        action="store_true",
        help="send each missing value down one branch, as ONNX needs; it also shortens SQL",
    )
    sql = parser.add_argument_group("SQL")
    sql.add_argument("--dialect", choices=exports.DIALECTS, help="mysql is also for MariaDB")
    output = sql.add_mutually_exclusive_group()
    output.add_argument("--proba", action="store_true", help="give each class's probability")
    output.add_argument("--label", metavar="CLASS", help="give one class's probability")
    output.add_argument("--leaf", action="store_true", help="give the leaf's number, from 0")
    sql.add_argument("--target", metavar="NAME", help="one of several targets")
    sql.add_argument("--table", metavar="NAME", help="put a table's name before each column's")


def _add_family_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("other kinds of tree")
    kind = group.add_mutually_exclusive_group()
    parser.set_defaults(level=None)
    for name, metavar, meaning in (
        ("--event", "COL[=LEVEL]", "survival: 1, or LEVEL, if the event was seen at that time"),
        ("--exposure", "COL", "rates: the time at risk in which the target's events were counted"),
        ("--treatment", "COL[=LEVEL]", "effects: 1, or LEVEL, for a treated row"),
    ):
        kind.add_argument(name, metavar=metavar, help=meaning)
    kind.add_argument(
        "--quantiles",
        type=partial(_numbers, example="0.05,0.5,0.95"),
        metavar="Q,...",
        help="the target's quantiles at these levels, such as 0.05,0.95",
    )
    kind.add_argument(
        "--regressor", action="append", default=[], metavar="COL", help="a line in each leaf"
    )
    group.add_argument(
        "--propensity",
        metavar="P|COL",
        help="the chance of treatment, if known: a number or a column",
    )


def _add_column_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("columns", "Repeat an option to name several columns.")
    for name, meaning in (
        ("--target", "the column to predict (default: the last)"),
        ("--ignore", "leave a column out"),
        ("--nominal", "treat a column's values as unordered levels"),
        ("--keep", "use a column that looks like an identifier"),
    ):
        group.add_argument(name, action="append", default=[], metavar="COL", help=meaning)
    group.add_argument(
        "--ordered",
        action="append",
        default=[],
        type=_order,
        metavar="COL=LOW,MID,HIGH",
        help="give a column's levels an order, from low to high",
    )
    group.add_argument("--groups", metavar="COL", help="the column that names rows of one subject")
    group.add_argument(
        "--task", choices=("classification", "regression"), help="default: as the target suggests"
    )


def _add_file_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading", "By default, these are worked out from the file.")
    group.add_argument("--encoding", metavar="NAME", help="such as utf-8 or gbk")
    group.add_argument(
        "--separator",
        metavar="CHAR",
        type=lambda text: {"tab": "\t", r"\t": "\t", "space": " "}.get(text, text),
        help="one character, or tab",
    )
    group.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="a point or a comma")
    group.add_argument(
        "--numeric",
        action="append",
        default=[],
        metavar="COL",
        help="read a column as numbers, even with leading zeros",
    )
    group.add_argument(
        "--missing",
        action="append",
        metavar="TEXT",
        help="what means no value, in place of ? and NA",
    )
    group.add_argument(
        "--header", action=argparse.BooleanOptionalAction, help="whether a line names the columns"
    )
    order = group.add_mutually_exclusive_group()
    for name, value, meaning in (("--day-first", True, "1 Feb"), ("--month-first", False, "2 Jan")):
        order.add_argument(
            name, dest="day_first", action="store_const", const=value, help=f"1/2/2024 is {meaning}"
        )
