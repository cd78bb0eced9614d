"""A tree's page, with the way that some rows are spread at each of its splits."""

import math
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Any, NamedTuple, assert_never

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.conventions import TIE, Floats, Ints
from ftree.data import ColumnsOrValues, Data, Members, Table, encode, labelled_table
from ftree.data.dask_frames import collected
from ftree.data.frames import as_frame
from ftree.display.cards import Card
from ftree.display.charts import Bar, Distribution, Histogram, LevelBars
from ftree.display.conditions import threshold
from ftree.display.outline import Depth
from ftree.display.page import page, page_cards
from ftree.display.palette import OTHER, ClassPalette, Palette, palette_of
from ftree.display.wording import cut_point, label
from ftree.prediction import predictor_of
from ftree.tree import Cut, Feature, Grouping, Question, Tree, feature_of
from ftree.tree.forest import check_tree

_BINS = 28  # at most, but for one at each end
_TAIL = 0.005  # of the rows. Beyond it, they join the last bin, so that outliers squash nothing
_LEVELS = 8  # named in one chart
_GREYS = ("#66727f", "#b3bcc6")  # for neighbouring branches
_ROUND_STEPS = (1, 2, 5, 10)
_CLOCK_STEPS = (1, 60, 600, 3600, 6 * 3600, 86_400)  # seconds
_LARGEST = 1e300  # so that no difference overflows
_IN_THE_TARGETS_UNITS = ("usual", "absolute_error", "poisson_deviance", "quantiles")


def to_html(
    tree: Tree,
    data: Data | None = None,
    target: ColumnsOrValues | None = None,
    *,
    weights: ColumnsOrValues | None = None,
    max_depth: Depth = "auto",
) -> str:
    """Return the tree as one HTML page, in which subtrees open and close.

    The page has no script and loads nothing. Write it to a file in UTF-8.

    Args:
        tree: The tree to show. For a forest, pass one of its `trees`.
        data: Rows to send down the tree, in any form that `predict` takes. Each split then has a
            chart of its column among the rows that reach it, with the cut marked. The page holds
            the total of each bar, and not the rows.
        target: The right answers, as a column's name or as values, which colour the charts. By
            default it is the tree's own target, if `data` has that column.
        weights: How many rows each row counts for, as a column's name or as values. It needs a
            target.
        max_depth: The depth that the page goes to, or None for the whole tree. "auto" keeps the
            heaviest parts, up to 2,000 leaves, with a count of what is left out.
    """
    check_tree(tree)
    if data is None and (target is not None or weights is not None):
        raise TypeError("target and weights describe the rows of data, which is missing; pass it")
    return page_of(tree, None if data is None else _read(tree, data, target, weights), max_depth)


class Sample(NamedTuple):
    """Rows encoded as a tree reads them, with the first target if it is known."""

    x: Floats
    weight: Floats
    y: NDArray[Any] | None = None

    @classmethod
    def of(cls, table: Table) -> "Sample":
        return cls(table.x, table.weight, table.y[:, 0])


def page_of(tree: Tree, sample: Sample | None, max_depth: Depth) -> str:
    made = page_cards(tree, max_depth)
    palette = palette_of(tree)
    found = {} if sample is None else dict(_distributions(tree, made, palette, sample))
    return page(tree, made, palette, found)


def _read(
    tree: Tree, data: Data, target: ColumnsOrValues | None, weights: ColumnsOrValues | None
) -> Sample:
    data, target, weights = collected(data, target, weights)
    frame = as_frame(data)
    has_target = frame.named and set(tree.schema.targets) <= set(frame.names)
    if has_target or target is not None or weights is not None:
        return Sample.of(labelled_table(tree, frame, target, weights=weights))
    x, _ = encode(tree.schema, frame, predictor_of(tree).needed, "missing")
    return Sample(x, np.ones(len(x)))


@attrs.frozen
class _Known:
    """The rows at a split that have a value for its feature."""

    values: Floats
    weight: Floats
    y: NDArray[Any] | None
    palette: Palette

    def bars(self, bar_of_row: Ints, names: list[str], branches: list[int]) -> list[Bar]:
        """Colour each bar by its classes or its mean, or with no target by its branch."""
        size = len(names)
        palette = self.palette
        totals = np.bincount(bar_of_row, self.weight, size)
        if self.y is None:
            weights = totals[:, None]
            colours = [[_GREYS[branch % 2]] for branch in branches]
        elif isinstance(palette, ClassPalette):
            of_class = [*palette.colours.values(), OTHER]  # the last is for any new class
            hues = list(dict.fromkeys(of_class))
            hue = np.array(list(map(hues.index, of_class))).take(self.y, mode="clip")
            weights = np.bincount(bar_of_row * len(hues) + hue, self.weight, size * len(hues))
            colours = [hues] * size
        else:
            means = np.bincount(bar_of_row, self.y * (self.weight / totals[bar_of_row]), size)
            weights = totals[:, None]
            colours = [[palette.colour_of(mean)] for mean in means]
        return [
            Bar(name, [stripe for stripe in zip(own, amounts, strict=True) if stripe[1]])
            for name, own, amounts in zip(
                names, colours, weights.reshape(size, -1).tolist(), strict=True
            )
        ]


def _distributions(
    tree: Tree, made: list[Card], palette: Palette, sample: Sample
) -> Iterator[tuple[int, Distribution]]:
    """Yield the distribution at each split that has its children on the page."""
    comparable = isinstance(palette, ClassPalette) or tree.objective.name in _IN_THE_TARGETS_UNITS
    for i, rows, weight, values in _rows_at_splits(tree, made, sample):
        question = made[i].shown.node.questions[0]
        feature = feature_of(question.feature, tree.schema)
        present = ~np.isnan(values) & (weight > 0)
        y = sample.y[rows[present]] if sample.y is not None and comparable else None
        known = _Known(values[present], weight[present], y, palette)
        spread = _spread(known, question, feature) if present.any() else None
        yield i, Distribution(float(weight.sum()), float(weight[~present].sum()), spread)


def _spread(known: _Known, question: Question, feature: Feature) -> Histogram | LevelBars:
    match question:
        case Cut():
            return _histogram(known, question, feature)
        case Grouping():
            return _level_bars(known, question, feature)
        case _:
            assert_never(question)


def _rows_at_splits(
    tree: Tree, made: list[Card], sample: Sample
) -> Iterator[tuple[int, NDArray[Any], Floats, Floats]]:
    """Yield the position of each split's card, and its rows with their weights and values there."""
    predictor = predictor_of(tree)
    numbers: list[int] = []
    for card in made:
        eldest = 0 if card.parent is None else int(predictor.flat.eldest[numbers[card.parent]])
        numbers.append(eldest + card.shown.branch)
    cards_at = {number: i for i, number in enumerate(numbers) if made[i].shown.children}
    depths = predictor.send(sample.x, Members.everyone(sample.weight), as_trained=True)
    for nodes, members in islice(depths, max(card.shown.depth for card in made)):
        for node, (start, stop) in zip(nodes.tolist(), pairwise(members.starts), strict=True):
            if node in cards_at:
                rows, weight = members.rows[start:stop], members.weight[start:stop]
                yield cards_at[node], rows, weight, predictor.values_at(sample.x, rows, node)


def _histogram(known: _Known, question: Cut, feature: Feature) -> Histogram:
    """Count in bins of a round width, laid out from the cut so that none straddles it."""
    values = known.values.clip(-_LARGEST, _LARGEST)
    has_cut = abs(question.threshold) < _LARGEST
    finite = np.where(abs(values) < _LARGEST, values, question.threshold if has_cut else 0)
    low, high = np.quantile(finite, [_TAIL, 1 - _TAIL], weights=known.weight, method="inverted_cdf")
    if has_cut:
        low, high = min(low, question.threshold), max(high, question.threshold)
    step = _step(low, high, feature, whole=bool((finite % 1 == 0).all()))
    origin = question.threshold if has_cut else low // step * step
    below = int((origin - low) / step) + 1
    edges = origin + step * np.arange(-below, max(math.ceil((high - origin) / step), 1) + 1)
    bins = edges[1:-1].searchsorted(values)  # as at a cut, a value on an edge goes left

    # Edges are named only as far as the values go, so that no age starts below 0.
    fine = _precision(step, feature)
    least, most = np.clip([finite.min(), finite.max()], edges[0], edges[-1]) / fine
    named = edges.clip(math.ceil(least - TIE) * fine, math.floor(most + TIE) * fine)
    marks = [_mark(edge, fine, feature) for edge in named.tolist()]
    cut = threshold(question, feature) if has_cut else None
    marks[below] = cut or marks[below]
    if cut and values.min() > question.threshold:
        marks[0] = cut
    if cut and values.max() <= question.threshold:
        marks[-1] = cut
    names = [start if start == stop else f"{start} to {stop}" for start, stop in pairwise(marks)]
    if values.min() < edges[0]:
        marks[0] = names[0] = f"≤ {marks[1]}"
    if values.max() > edges[-1]:
        marks[-1] = names[-1] = f"> {marks[-2]}"
    sides = [int(has_cut and i >= below) for i in range(len(names))]
    return Histogram(known.bars(bins, names, sides), marks[0], marks[-1], cut, below)


def _step(low: float, high: float, feature: Feature, whole: bool) -> float:
    """Return a round width for the bins. Whole numbers get whole widths, or the bars would comb."""
    size = max(abs(low), abs(high))
    least = max((high - low or size or 1) / _BINS, size * 1e-13, 1 if whole else 1 / _LARGEST)
    if feature.kind == "date":
        day = _CLOCK_STEPS[-1]
        return next((s for s in _CLOCK_STEPS if s >= least), math.ceil(least / day) * day)
    unit = 10.0 ** math.floor(math.log10(least))
    return next((unit * s for s in _ROUND_STEPS if unit * s >= least), least)


def _precision(step: float, feature: Feature) -> float:
    """Return how finely bins of this width call for their edges to be worded."""
    if feature.kind == "date":
        return max(s for s in _CLOCK_STEPS if s <= max(step, 1))
    return 10.0 ** (math.floor(math.log10(step)) - 1)


def _mark(edge: float, fine: float, feature: Feature) -> str:
    if feature.kind == "date":
        return cut_point(edge // fine * fine, feature)
    return cut_point(round(edge, -round(math.log10(fine))) + 0.0, feature)


def _level_bars(known: _Known, question: Grouping, feature: Feature) -> LevelBars:
    """Give a bar to the commonest levels of each branch, and one to the rest of that branch."""
    codes = known.values.astype(np.int64)
    totals = np.bincount(codes, known.weight, len(feature.levels))
    groups = question.codes(feature)
    groups = [present for group in groups if (present := [c for c in group if totals[c]])]
    heaviest = sorted(range(len(groups)), key=lambda i: -totals[groups[i]].sum())
    groups = [groups[i] for i in sorted(heaviest[:_LEVELS])]
    others = sorted(set(totals.nonzero()[0].tolist()).difference(*groups))

    bar_of_level = np.zeros(len(totals), np.int64)
    names, branches = list[str](), list[int]()
    for branch, group in enumerate([*groups, others]):
        room = _LEVELS // len(groups) if branch < len(groups) else 0
        commonest = sorted(group, key=lambda code: -totals[code])
        named = commonest[:room] if len(group) > room + 1 else commonest
        bars = [[code] for code in (sorted(named) if feature.kind == "ordered" else named)]
        for own in filter(None, [*bars, commonest[len(named) :]]):
            bar_of_level[own] = len(names)
            names.append(label(feature.levels[own[0]]) if len(own) == 1 else f"{len(own):,} more")
            branches.append(branch)
    by_branch: dict[int, list[Bar]] = {}
    for branch, bar in zip(branches, known.bars(bar_of_level[codes], names, branches), strict=True):
        by_branch.setdefault(branch, []).append(bar)
    return LevelBars(list(by_branch.values()))
