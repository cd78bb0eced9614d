"""What scikit-learn's conventions say of a metric or an estimator, without importing it."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from numpy.typing import NDArray

from ftree.conventions import Floats

_SCORES = ("_score", "matthews_corrcoef")
_LOSSES = ("_error", "_loss", "_deviance")
_PROBABILITY_PARAMETERS = {"y_score", "y_proba", "y_prob"}
_NEED_PROBABILITIES = {
    "average_precision_score",
    "brier_score_loss",
    "d2_brier_score",
    "d2_log_loss_score",
    "log_loss",
    "roc_auc_score",
    "top_k_accuracy_score",
}


def unwrapped(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the function behind a `partial`."""
    return function.func if isinstance(function, partial) else function


def is_estimator(value: object) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def is_scorer(function: object) -> bool:
    """Tell whether something came from `make_scorer` or `get_scorer`."""
    return type(function).__module__.startswith("sklearn.metrics.")


def higher_is_better(function: Callable[..., Any]) -> bool | None:
    """Return the direction that scikit-learn names its own functions for, or else None."""
    name = _name_in_sklearn(function)
    return name.endswith(_SCORES) if name.endswith(_SCORES + _LOSSES) else None


def reads_probabilities(function: Callable[..., Any]) -> bool:
    """Say whether a function takes probabilities. Refuse one that can use no labels either."""
    name = _name_in_sklearn(function)
    if name == "hinge_loss":
        raise ValueError("hinge_loss needs margins, which a tree has not; use 'log_loss'")
    if name in _NEED_PROBABILITIES or _PROBABILITY_PARAMETERS & set(_parameters(function)):
        return True
    code = getattr(unwrapped(function), "__code__", None)
    if code and (called := _NEED_PROBABILITIES.intersection(code.co_names + code.co_freevars)):
        raise ValueError(
            f"the metric would pass labels to {min(called)}, which needs probabilities; "
            "name its second parameter y_proba to be given those"
        )
    return False


def for_classes(
    function: Callable[..., Any], classes: NDArray[Any]
) -> Callable[[NDArray[Any], Floats], Any]:
    """Adapt a function to `[row, class]`. Of two classes it gets only the positive one's column."""
    parameters = _parameters(function)
    labels = classes.tolist()
    if "labels" in parameters and parameters["labels"].default is None:
        function = partial(function, labels=classes)  # a fold may lack a class
    if len(labels) != 2:
        return function
    positive = labels[-1]
    if "pos_label" in parameters:
        asked = parameters["pos_label"].default
        if asked in labels:
            positive = asked
        elif getattr(function, "keywords", {}).get("pos_label") is not None:
            raise ValueError(f"the metric's pos_label must be one of {labels}, got {asked!r}")
        function = partial(function, pos_label=positive)

    def on_one_column(truth: NDArray[Any], probabilities: Floats, **weighting: Floats) -> Any:
        return function(truth, probabilities[:, labels.index(positive)], **weighting)

    return on_one_column


def _name_in_sklearn(function: Callable[..., Any]) -> str:
    inner = unwrapped(function)
    is_theirs = inspect.isfunction(inner) and str(inner.__module__).startswith("sklearn.metrics.")
    return inner.__name__ if is_theirs else ""


def _parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except ValueError:  # some functions written in C have no signature
        return {}
