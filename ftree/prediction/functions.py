"""What a tree or a forest says about new rows."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ftree import threads
from ftree.conventions import Floats, Mask
from ftree.data import Data, Row, Unseen, encode
from ftree.data.dask_frames import is_dask
from ftree.prediction.lazy import lazily
from ftree.prediction.predictor import predictor_of
from ftree.tree import Leaf, Model, ThresholdSplit, Tree

_PLAIN_NUMBERS = frozenset({float, int, np.float64, np.int64})


def predict(
    tree: Model, data: Data, *, unseen: Unseen = "missing", n_jobs: int | None = None
) -> NDArray[Any]:
    """Return each row's label, in the labels' own type, or its number.

    Args:
        tree: A `Tree` or a `Forest`.
        data: The rows, in any form that `fit` takes. Only the columns that are tested are needed.
            They are matched by name, or by position for arrays and plain rows.
        unseen: What to do with a level that training never saw. "missing" treats it as a missing
            value and warns, "error" refuses it, and "abstain" answers None for its row.
        n_jobs: The number of threads. By default large tables use every core, and -2 leaves one
            free. The result is the same for any number.

    Returns:
        An array with an answer for each row: `[row, target]` for several targets, and `[row,
        entry]` for a vector. For a Dask frame it is a lazy Dask series or frame.
    """
    predictor = predictor_of(tree)
    if is_dask(data):
        each = partial(predict, tree, unseen=unseen, n_jobs=n_jobs or 1)
        return lazily(each, tree, data, tree.row_answer.names)  # type: ignore[no-any-return]
    x, strange = encode(tree.schema, data, predictor.needed, unseen)
    with threads.limit(n_jobs):
        return abstaining(tree.row_answer.present(predictor.choices(x)), unseen, strange)


def predict_proba(
    tree: Model, data: Data, *, unseen: Unseen = "missing", n_jobs: int | None = None
) -> Floats | Any:
    """Return each row's probability of each class.

    Args:
        tree: A `Tree` or a `Forest` with classes.
        data: The rows, in any form that `fit` takes. Only the columns that are tested are needed.
            They are matched by name, or by position for arrays and plain rows.
        unseen: What to do with a level that training never saw. "missing" treats it as a missing
            value and warns, "error" refuses it, and "abstain" answers None for its row.
        n_jobs: The number of threads. By default large tables use every core, and -2 leaves one
            free. The result is the same for any number.

    Returns:
        An array `[row, class]` in the order of `tree.classes`, or a tuple of such arrays for
        several targets. For a Dask frame it is a lazy Dask frame.
    """
    predictor = predictor_of(tree)
    answer = tree.answer
    if not answer.classes:
        raise ValueError(
            "predict_proba needs a tree with classes, got an objective's numbers or a "
            "regression; use predict"
        )
    if is_dask(data):
        each = partial(_shares_of_one_target, tree, unseen, n_jobs or 1)
        return answer.pack(
            lazily(partial(each, target), tree, data, part.labels)
            for target, part in enumerate(answer.classes)
        )
    x, strange = encode(tree.schema, data, predictor.needed, unseen)
    with threads.limit(n_jobs):
        return answer.pack(answer.split(abstaining(predictor.estimates(x), unseen, strange)))


def _shares_of_one_target(tree: Model, unseen: Unseen, n_jobs: int, target: int, data: Data) -> Any:
    return tree.answer.unpack(predict_proba(tree, data, unseen=unseen, n_jobs=n_jobs))[target]


def predict_one(tree: Model, row: Row, *, unseen: Unseen = "missing") -> Any:
    """Return the prediction for one row, as a plain Python value.

    Args:
        tree: A `Tree` or a `Forest`.
        row: A mapping by column name, or a sequence in column order. Cells that the row's path does
            not test may go unchecked.
        unseen: What to do with a level that training never saw. "missing" treats it as a missing
            value and warns, "error" refuses it, and "abstain" answers None for its row.
    """
    leaf = _leaf_of(tree, row) if isinstance(tree, Tree) and unseen == "missing" else None
    if leaf and not tree.answer.regressors:
        return leaf.summary.value
    (value,) = predict(tree, one_row(row), unseen=unseen).tolist()
    parts = tree.row_answer.unpack(value)
    return None if None in parts else tree.row_answer.pack(parts)


def _leaf_of(tree: Tree, row: Any) -> Leaf | None:
    """Follow a row of plain values, which is far quicker than making a table of it.

    Give up at anything that needs converting, or the route for missing values.
    """
    features = tree.schema.by_name
    if type(row) is np.ndarray and row.dtype.kind == "f":
        row = row.tolist()
    if type(row) is dict:
        places = None
    elif type(row) in (list, tuple) and len(row) == len(features):
        places = tree.schema.positions
    else:
        return None
    node = tree.root
    try:
        while not isinstance(node, Leaf):
            name: Any = node.feature  # a Linear is no key, so it gives up there too
            feature = features[name]
            value = row[places[name] if places else name]
            if isinstance(node, ThresholdSplit):  # without its question, it is three times as quick
                if feature.kind != "number" or type(value) not in _PLAIN_NUMBERS or value != value:
                    return None
                node = node.left if float(value) <= node.threshold else node.right
            else:
                level = feature.levels[feature.codes[value]]
                branch = node.question.branch(level)
                if branch is None or type(value) is not type(level):  # as True == 1
                    return None
                node = node.children[branch]
    except (KeyError, TypeError, OverflowError):
        return None
    return node


def apply(
    tree: Model, data: Data, *, unseen: Unseen = "missing", n_jobs: int | None = None
) -> NDArray[Any]:
    """Return the number of the leaf that each row reaches, which is its position in `rules`.

    A row that a split would share among branches, or stop, follows the heaviest branch.

    Args:
        tree: A `Tree` or a `Forest`.
        data: The rows, in any form that `fit` takes. Only the columns that are tested are needed.
            They are matched by name, or by position for arrays and plain rows.
        unseen: What to do with a level that training never saw. "missing" treats it as a missing
            value and warns, "error" refuses it, and "abstain" answers None for its row.
        n_jobs: The number of threads. By default large tables use every core, and -2 leaves one
            free. The result is the same for any number.

    Returns:
        An array of leaf numbers, counted in pre-order from 0; `[row, tree]` for a forest. For a
        Dask frame it is a lazy Dask series or frame.
    """
    predictor = predictor_of(tree)
    if is_dask(data):
        each = partial(apply, tree, unseen=unseen, n_jobs=n_jobs or 1)
        names = ["leaf"] if isinstance(tree, Tree) else range(len(tree.trees))
        return lazily(each, tree, data, names)  # type: ignore[no-any-return]
    x, strange = encode(tree.schema, data, predictor.needed, unseen)
    with threads.limit(n_jobs):
        return abstaining(predictor.leaves(x), unseen, strange)


def one_row(row: Any) -> list[object]:
    """Return a table of one row."""
    if hasattr(row, "keys"):  # a pandas Series is no Mapping, but has names too
        return [dict(row)]
    if isinstance(row, str) or not hasattr(row, "__len__"):
        raise TypeError(f"a row must be a mapping or a sequence of values, got {row!r}")
    return [list(row)]


def abstaining(answers: NDArray[Any], unseen: Unseen, strange: Mask | None) -> NDArray[Any]:
    if unseen == "abstain":
        answers = answers.astype(object)
        answers[np.zeros(len(answers), bool) if strange is None else strange] = None
    return answers
