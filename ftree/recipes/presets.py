"""ID3, C4.5 and CART. To ablate a rule, copy the function and delete the rule's line."""

from collections.abc import Callable, Mapping
from typing import TypedDict, Unpack

from ftree import criteria, split
from ftree.conventions import Task
from ftree.criteria import (
    Criterion,
    by_task,
    gini_gain,
    information_gain,
    spread_gain,
    variance_gain,
)
from ftree.criteria.traits import Traits
from ftree.data import RowFunction
from ftree.objectives import Objective
from ftree.prune import Pruner, error_based
from ftree.recipes.class_weights import ClassWeights
from ftree.recipes.costs import GivenCosts
from ftree.recipes.recipe import Preset, Recipe
from ftree.search.growth import Policy
from ftree.split import Stage
from ftree.split.limits import rows_for_estimate
from ftree.split.pipelines import stages_in


class Settings(TypedDict, total=False):
    """The settings that a preset passes on to its `Recipe`."""

    task: Task | None
    statistics: RowFunction | None
    leaf: RowFunction | None
    class_weights: ClassWeights | None
    costs: GivenCosts | None
    max_leaves: int | None
    monotonic: Mapping[str, int] | None
    bins: int | None


def id3(
    criterion: Criterion | None = None,
    *,
    max_depth: int | None = None,
    min_split: float | None = None,
    min_leaf: float | None = None,
    min_impurity: float | None = None,
    min_gain: float | None = 0,
    missing: Policy = "fractional",
    prune: Pruner | None = None,
    objective: Objective | None = None,
    **settings: Unpack[Settings],
) -> Recipe:
    """The recipe for ID3 (Quinlan, 1986): a branch for each level, and thresholds for numbers.

    Args:
        criterion: What scores a split. By default it is information gain, which is for classes, or
            the one that suits the `objective`.
        max_depth: The most tests on a path from the root to a leaf.
        min_split: The least weight that a node needs to be split. Without weights, a row weighs 1.
        min_leaf: The least weight in both branches of a split, or in two of a multiway split.
            By default it is the rows that the `objective` needs, if there is one.
        min_impurity: Split only nodes that are more impure than this, by the criterion's impurity
            or else Gini. For a regression it is the variance.
        min_gain: The score that a split must exceed. With None, any impure node may be split.
        missing: What a split does with a row that lacks the value. "best_side" sends it to the side
            that scores better, "fractional" shares it among the branches, and "surrogate" follows a
            similar test on another column.
        prune: A pruner from `ftree.prune`, or None to keep the whole tree.
        objective: What the nodes predict, if not the likeliest class or the mean: an `Objective`,
            such as one from `ftree.objectives`.
        **settings: Any of the following, which are passed on to `Recipe`.

    Keyword Args:
        task: "classification" or "regression". By default the criterion, the objective or the
            target decides.
        max_leaves: The most leaves. The tree then grows best first: the next split is the one whose
            score times its node's weight is highest.
        monotonic: By feature, 1 if the prediction must never fall as the feature rises, or -1 if it
            must never rise. For two classes it applies to the second's probability.
        bins: Allow only thresholds at the edges of so many bins a column, fixed once for the whole
            table. A Dask frame is then fitted where it lies, and never collected.
        statistics: A function from a node's `Rows` to `[row, statistic]`. The criterion sees the
            weighted sums of these in place of the target's.
        leaf: A function from a node's `Rows` to the label or number that it predicts.
        class_weights: A factor on the rows' weights for each class, as a dict, or "balanced".
        costs: What it costs to miss each class, as a dict, or else `costs[true][predicted]` in the
            order of the sorted classes. Each node then predicts its cheapest label.
    """
    if criterion is None and objective is None:
        criterion = information_gain
    criterion = criterion or suiting(objective, settings, by_task(information_gain, variance_gain))
    stages = split.pipeline(
        *_limits(criterion, max_depth, min_split, min_impurity, min_leaf),
        *_if_set(rows_for_estimate, rows_needed(objective) if min_leaf is None else None),
        split.thresholds(criterion, node_best=True),
        split.multiway(),
        split.score(criterion),
        *_if_set(split.min_score, min_gain),
        split.best(),
    )
    return _recipe(stages, missing, prune, criterion, objective, settings)


def c45(
    *,
    max_depth: int | None = None,
    min_split: float | None = None,
    min_leaf: float | None = 2,
    min_impurity: float | None = None,
    min_gain: float | None = 0,
    missing: Policy = "fractional",
    prune: Pruner | None = error_based(0.25),  # noqa: B008 (it is immutable)
    **settings: Unpack[Settings],
) -> Recipe:
    """The recipe for C4.5, release 8 (Quinlan, 1993 and 1996), as in Weka's J48.

    It is for classes. Among the splits with at least the average information gain, it takes the one
    with the highest gain ratio.

    Args:
        max_depth: The most tests on a path from the root to a leaf.
        min_split: The least weight that a node needs to be split. Without weights, a row weighs 1.
        min_leaf: The least weight in both branches of a split, or in two of a multiway split.
        min_impurity: Split only nodes that are more impure than this, by the criterion's impurity
            or else Gini. For a regression it is the variance.
        min_gain: The score that a split must exceed. With None, any impure node may be split.
        missing: What a split does with a row that lacks the value. "best_side" sends it to the side
            that scores better, "fractional" shares it among the branches, and "surrogate" follows a
            similar test on another column.
        prune: A pruner from `ftree.prune`, or None to keep the whole tree.
        **settings: Any of the following, which are passed on to `Recipe`.

    Keyword Args:
        task: "classification" or "regression". By default the criterion, the objective or the
            target decides.
        max_leaves: The most leaves. The tree then grows best first: the next split is the one whose
            score times its node's weight is highest.
        monotonic: By feature, 1 if the prediction must never fall as the feature rises, or -1 if it
            must never rise. For two classes it applies to the second's probability.
        bins: Allow only thresholds at the edges of so many bins a column, fixed once for the whole
            table. A Dask frame is then fitted where it lies, and never collected.
        statistics: A function from a node's `Rows` to `[row, statistic]`. The criterion sees the
            weighted sums of these in place of the target's.
        leaf: A function from a node's `Rows` to the label or number that it predicts.
        class_weights: A factor on the rows' weights for each class, as a dict, or "balanced".
        costs: What it costs to miss each class, as a dict, or else `costs[true][predicted]` in the
            order of the sorted classes. Each node then predicts its cheapest label.
    """
    stages = split.pipeline(
        *_limits(information_gain, max_depth, min_split, min_impurity, min_leaf),
        split.min_cut_share(0.1, 25),
        split.thresholds(information_gain),
        split.multiway(),
        split.score(information_gain),
        split.threshold_penalty(),
        split.above_average(slack=0.001, many_valued=0.3),
        split.per_split_information(),
        *_if_set(split.min_score, min_gain),
        split.best(),
    )
    return _recipe(stages, missing, prune, information_gain, None, settings)


def cart(
    criterion: Criterion | None = None,
    *,
    max_depth: int | None = None,
    min_split: float | None = None,
    min_leaf: float | None = None,
    min_impurity: float | None = None,
    min_gain: float | None = None,
    missing: Policy = "best_side",
    prune: Pruner | None = None,
    objective: Objective | None = None,
    **settings: Unpack[Settings],
) -> Recipe:
    """The recipe for CART (Breiman et al., 1984), which always splits in two.

    The defaults are scikit-learn's, so the tree grows until its leaves are pure. Breiman's own
    choices are `missing="surrogate"` and `prune=prune.cross_validated()`.

    Args:
        criterion: What scores a split, such as one from `ftree.criteria`. By default it is Gini for
            classes, variance for numbers, or the one that suits the `objective`.
        max_depth: The most tests on a path from the root to a leaf.
        min_split: The least weight that a node needs to be split. Without weights, a row weighs 1.
        min_leaf: The least weight in both branches of a split, or in two of a multiway split.
            By default it is the rows that the `objective` needs, if there is one.
        min_impurity: Split only nodes that are more impure than this, by the criterion's impurity
            or else Gini. For a regression it is the variance.
        min_gain: The score that a split must exceed. With None, any impure node may be split.
        missing: What a split does with a row that lacks the value. "best_side" sends it to the side
            that scores better, "fractional" shares it among the branches, and "surrogate" follows a
            similar test on another column.
        prune: A pruner from `ftree.prune`, or None to keep the whole tree.
        objective: What the nodes predict, if not the likeliest class or the mean: an `Objective`,
            such as one from `ftree.objectives`.
        **settings: Any of the following, which are passed on to `Recipe`.

    Keyword Args:
        task: "classification" or "regression". By default the criterion, the objective or the
            target decides.
        max_leaves: The most leaves. The tree then grows best first: the next split is the one whose
            score times its node's weight is highest.
        monotonic: By feature, 1 if the prediction must never fall as the feature rises, or -1 if it
            must never rise. For two classes it applies to the second's probability.
        bins: Allow only thresholds at the edges of so many bins a column, fixed once for the whole
            table. A Dask frame is then fitted where it lies, and never collected.
        statistics: A function from a node's `Rows` to `[row, statistic]`. The criterion sees the
            weighted sums of these in place of the target's.
        leaf: A function from a node's `Rows` to the label or number that it predicts.
        class_weights: A factor on the rows' weights for each class, as a dict, or "balanced".
        costs: What it costs to miss each class, as a dict, or else `costs[true][predicted]` in the
            order of the sorted classes. Each node then predicts its cheapest label.
    """
    criterion = criterion or suiting(objective, settings, by_task(gini_gain, variance_gain))
    stages = split.pipeline(
        *_limits(criterion, max_depth, min_split, min_impurity, min_leaf),
        *_if_set(rows_for_estimate, rows_needed(objective) if min_leaf is None else None),
        split.thresholds(criterion, node_best=True),
        split.subsets(criterion),
        split.score(criterion),
        *_if_set(split.min_score, min_gain),
        split.best(),
    )
    return _recipe(stages, missing, prune, criterion, objective, settings)


def suiting(objective: Objective | None, settings: Settings, usual: Criterion) -> Criterion:
    """Return the criterion that suits an objective, or else the usual one."""
    if not isinstance(objective, Objective):  # the recipe refuses anything but None
        return usual
    if objective.statistics is None:
        return objective.criterion or usual
    return spread_gain if settings.get("statistics") else objective.criterion or spread_gain


def rows_needed(objective: Objective | None) -> float | None:
    return (objective.min_leaf or None) if isinstance(objective, Objective) else None


def without_rows_needed(stage: Stage) -> Stage:
    """Return a preset's stages without the limit that its objective brought."""
    steps = list(stages_in(stage))
    kept = [step for step in steps if not isinstance(step, rows_for_estimate)]
    return stage if len(kept) == len(steps) else split.pipeline(*kept)


def _limits(
    criterion: Criterion,
    max_depth: int | None,
    min_split: float | None,
    min_impurity: float | None,
    min_leaf: float | None,
) -> list[Stage]:
    return [
        *_if_set(split.max_depth, max_depth),
        *_if_set(split.min_split, min_split),
        *_if_set(split.min_impurity, min_impurity, Traits.of(criterion).impurity or criteria.gini),
        *_if_set(split.min_leaf, min_leaf),
    ]


def _if_set(stage: Callable[..., Stage], setting: float | None, *more: object) -> list[Stage]:
    return [] if setting is None else [stage(setting, *more)]


def _recipe(
    stages: split.pipeline,
    missing: Policy,
    prune: Pruner | None,
    criterion: Criterion,
    objective: Objective | None,
    given: Settings,
) -> Recipe:
    """Return a recipe that keeps what the criterion means: its task, its leaves and its loss."""
    if unknown := given.keys() - Settings.__annotations__:
        raise TypeError(
            f"there is no setting {min(unknown)!r}; there are max_depth, min_split, min_leaf, "
            f"min_impurity, min_gain, missing, prune, {', '.join(Settings.__annotations__)}, "
            "and for id3 and cart objective"
        )
    traits = Traits.of(criterion)
    limits_impurity = any(isinstance(stage, split.min_impurity) for stage in stages.stages)
    assumes_gini = limits_impurity and traits.impurity is None
    preset = Preset(criterion, implies_task="task" not in given, assumes_gini=assumes_gini)
    settings: Settings = {"task": traits.task, **given}
    return Recipe(stages, missing, prune, objective=objective, preset=preset, **settings)
