"""How much a recipe's tree depends on the sample that it was grown on."""

from collections import Counter, defaultdict
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, Unpack

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.auto import default
from ftree.conventions import Floats, Ints, Range
from ftree.data import ColumnsOrValues, Data, Table, TableOptions
from ftree.data.evidence import listed
from ftree.data.matching import recoded
from ftree.display import tables, wording
from ftree.fitting import table_for
from ftree.lab.jobs import fit_part, run_all
from ftree.prediction import predictor_of
from ftree.recipes.learner import Learner, check_one_tree
from ftree.tree import Answer, Feature, Leaf, Tested, ThresholdSplit, Tree, columns_of, flatten


class Sample(NamedTuple):
    """A tree's size, its root's column, and the threshold of each column's heaviest split."""

    leaves: int
    root: Tested | None
    splits: tuple[tuple[str, float | None], ...]


@attrs.frozen(repr=False)
class Stability:
    """What the trees of some bootstrap `samples` have in common.

    Args:
        features: The table's columns.
        samples: For each tree, its number of leaves, its root's column and its thresholds.
        agreement: The chance that two trees give the same label to a row that neither saw. For
            regression, the share of the variance of such predictions that lies between rows and
            not between trees. It is None if no two trees left out the same row.
    """

    features: tuple[Feature, ...]
    samples: tuple[Sample, ...]
    agreement: float | None

    @property
    def root(self) -> dict[str, float]:
        """For each column, the share of the trees whose root splits on it."""
        roots = (sample.root for sample in self.samples if sample.root is not None)
        return self._shares(Counter(name for root in roots for name in columns_of(root)))

    @property
    def used(self) -> dict[str, float]:
        """For each column, the share of the trees that split on it anywhere."""
        return self._shares(Counter(name for sample in self.samples for name, _ in sample.splits))

    @property
    def thresholds(self) -> dict[str, tuple[float, ...]]:
        """For each column of numbers or dates, the threshold of its heaviest split in each tree."""
        found = defaultdict(list)
        for name, cut in (split for sample in self.samples for split in sample.splits):
            if cut is not None:
                found[name].append(cut)
        return {f.name: tuple(found[f.name]) for f in self.features if f.name in found}

    def _shares(self, counts: Counter[Any]) -> dict[str, float]:
        return {f.name: counts[f.name] / len(self.samples) for f in self.features}

    def __repr__(self) -> str:
        root = self.root
        used = self.used
        thresholds = self.thresholds
        rows = [["feature", "root", "used", "threshold 5%", "median", "95%"]]
        for feature in sorted(self.features, key=lambda f: (-root[f.name], -used[f.name])):
            name = feature.name
            spread = ["", "", ""]
            if name in thresholds:
                cuts = np.quantile(thresholds[name], [0.05, 0.5, 0.95], method="nearest")
                spread = _short(cuts.tolist(), feature)
            rows.append([wording.label(name), f"{root[name]:.0%}", f"{used[name]:.0%}", *spread])
        sizes = [sample.leaves for sample in self.samples]
        heading = f"{len(sizes):,} bootstrap trees of {min(sizes):,} to {max(sizes):,} leaves"
        if self.agreement is not None:
            heading += f", with agreement {self.agreement:.3f} on rows that they did not see"
        return f"{heading}\n{tables.plain(rows, numbers=range(1, 6))}"


def _short(cuts: list[float], feature: Feature) -> list[str]:
    """Round no further than keeps the thresholds apart."""
    if feature.kind != "date":
        roundings = ([wording.rounded(cut, digits) for cut in cuts] for digits in range(4, 18))
        cuts = next((r for r in roundings if len(set(r)) == len(set(cuts))), cuts)
    return [wording.cut_point(cut, feature) for cut in cuts]


def stability(
    data: Data,
    target: ColumnsOrValues,
    recipe: Learner[Tree] | None = None,
    *,
    samples: int = 100,
    seed: int = 0,
    n_jobs: int | None = None,
    **options: Unpack[TableOptions],
) -> Stability:
    """Fit a recipe to bootstrap samples of the rows, and report what the trees have in common.

    Args:
        data: The table, in any form that `fit` takes.
        target: The name of the column to predict, several names, or the values.
        recipe: A recipe for a single tree, by default `default()`.
        samples: How many samples to draw, at least 2.
        seed: Decides the samples.
        n_jobs: The number of processes, as in joblib: -1 is one for each core.
        **options: Any of the keywords below, which are those of `fit`.

    Keyword Args:
        weights: A column's name, or a weight for each row.
        counts: A column's name, or how many rows each row stands for.
        groups: A column's name, or a value for each row. Rows with one value belong together.
        nominal: The columns whose values are levels, whatever they hold.
        ordered: The levels of each ordered column, from low to high.
        ignore: The columns that are no features.
        task: "classification" or "regression", where the target leaves that open.

    >>> import ftree
    >>> data = {"hours": range(40), "seat": [1, 2] * 20, "passed": [False] * 20 + [True] * 20}
    >>> stability(data, "passed", ftree.cart(), samples=10).root
    {'hours': 1.0, 'seat': 0.0}
    """
    Range(2, whole=True).check("samples", samples)
    Range(0, whole=True).check("seed", seed)
    recipe = default() if recipe is None else recipe
    check_one_tree(recipe, "stability compares single trees")
    table = listed(table_for([recipe], data, target, **options))
    jobs = [(partial(_fit_sample, recipe, (seed, i)), table) for i in range(samples)]
    fits = run_all("stability", jobs, n_jobs)
    votes = _Votes(first := next(fits), table.weight)
    found = []
    for fitted in chain([first], fits):
        found.append(fitted.sample)
        votes.add(fitted)
    return Stability(table.schema.features, tuple(found), votes.agreement())


class _Fitted(NamedTuple):
    """A sample's tree in brief, the rows left out of it, and its choices for those."""

    sample: Sample
    answer: Answer
    any_choice: NDArray[Any]
    unseen: Ints
    choices: NDArray[Any]


def _fit_sample(recipe: Learner[Tree], seed: tuple[int, int], table: Table) -> _Fitted:
    group = table.group_numbers
    size = group.max() + 1
    drawn = np.random.default_rng(seed).integers(size, size=size)
    draws = np.bincount(drawn, minlength=size)[group]
    # Weights rather than copies, which a pruner's own folds would put on both sides.
    tree = fit_part(recipe, attrs.evolve(table, weight=table.weight * draws).take(draws > 0))
    splits: dict[str, float | None] = {}
    nodes = [node for node in flatten(tree).nodes if not isinstance(node, Leaf)]
    for node in sorted(nodes, key=lambda node: -node.summary.weight):
        for name in columns_of(node.feature):
            has_none = splits.setdefault(name, None) is None
            if has_none and isinstance(node, ThresholdSplit) and node.feature == name:
                is_missing_test = node.threshold == np.inf
                splits[name] = None if is_missing_test else node.threshold
    sample = Sample(tree.n_leaves, nodes[0].feature if nodes else None, tuple(splits.items()))
    unseen = np.flatnonzero(draws == 0)
    choices = predictor_of(tree).choices(recoded(table, tree.schema.features))
    return _Fitted(sample, tree.row_answer, choices[0], unseen, choices[unseen])


class _Votes:
    """For each row, the count of the answers, and their sums: as one-hot classes, or as numbers."""

    def __init__(self, first: _Fitted, weight: Floats) -> None:
        self.answer = first.answer
        self.weight = weight
        self.origin = first.answer.as_points(first.any_choice[None])  # keeps the squares small
        self.voters, self.squares = np.zeros((2, len(weight)))
        self.sums = np.zeros((len(weight), self.answer.width))

    def add(self, fitted: _Fitted) -> None:
        rows = fitted.unseen
        points = self.answer.as_points(fitted.choices) - self.origin
        self.voters[rows] += 1
        self.sums[rows] += points
        self.squares[rows] += (points**2).sum(1)

    def agreement(self) -> float | None:
        if not (rows := self.voters > 1).any():
            return None
        n = self.voters[rows]
        weight = self.weight[rows]
        means, mean_square = self.sums[rows] / n[:, None], self.squares[rows] / n
        # A variance is half the mean squared difference of two answers, and so for one-hot classes
        # the chance that they differ.
        within = np.average((mean_square - (means**2).sum(1)) * n / (n - 1), weights=weight)
        if self.answer.classes:
            return float(1 - within / len(self.answer.parts))
        centre = np.average(means, axis=0, weights=weight)
        total = np.average(mean_square, weights=weight) - (centre**2).sum()
        return float(1 - within / total) if total > 0 else 1.0
