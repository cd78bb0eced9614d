"""Hypothesis strategies for class counts, tables and trees.

>>> from hypothesis import given
>>> import ftree
>>> @given(trees())
... def test_saving_loses_nothing(tree):
...     assert ftree.from_json(ftree.to_json(tree)) == tree
>>> test_saving_loses_nothing()
"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import attrs
import numpy as np

from ftree.conventions import Floats, Task, require
from ftree.objectives.losses import Mistakes, SquaredError
from ftree.objectives.summaries import ClosedForm
from ftree.objectives.totals import Totals
from ftree.objectives.usual import Mean, Shares
from ftree.tree import (
    Answer,
    Feature,
    Groups,
    Leaf,
    Linear,
    MissingRoute,
    Node,
    NominalSplit,
    NominalSurrogate,
    Schema,
    Summary,
    Surrogates,
    Tested,
    ThresholdSplit,
    ThresholdSurrogate,
    Tree,
    with_children,
)
from ftree.tree.model import USUAL
from ftree.tree.routes import Surrogate

if TYPE_CHECKING:
    from hypothesis import strategies as st
else:
    st = require("hypothesis.strategies", "ftree.lab.strategies")

__all__ = ["counts", "tables", "trees"]

Size: TypeAlias = int | tuple[int, int]
"""An exact size, or the least and the greatest."""

_TASKS: tuple[Task, ...] = ("classification", "regression")
_ROUTES = ("child", "fractional", "surrogate")
_PLAIN = tuple("abcdefgh")
_AWKWARD = (
    *("a", "b", "it's", 'say "no"', "a,b", "c:\\n", "end\\", "", " ", "R&D <5%", "]]><!--"),
    *("two\nlines", "\x1b[31m", "\u202eup", "'; --", "{x} %s ?", "纹理", "é", "None", "1"),
)
_CUTS = (0.0, 1.0, 2.5, -3.0, 0.1, 1 / 3, 1e-9, 16777216.5, 5e-324, 1.7e308, -math.inf, math.inf)
_COEFFICIENTS = (1.0, -1.0, 2.0, -0.4, 0.1, 1 / 3, -1e-7, 12345.678, 1 + 1e-12)
_WEIGHTS = (0.0, 0.0, 1.0, 1.0, 2.0, 3.0, 10.0, 0.1, 2.5, 1000.0)


@st.composite
def counts(
    draw: st.DrawFn, classes: Size = (2, 5), branches: Size | None = None, *, whole: bool = False
) -> Floats:
    """Draw `counts[class]`, or `counts[branch, class]` as a criterion is given them.

    A class may have weight 0, but no branch is empty.

    Args:
        classes: The number of classes, or the fewest and the most.
        branches: Likewise for branches. With None, the counts are those of one node.
        whole: Draw no fractions.
    """
    weight: st.SearchStrategy[float] = st.integers(0, 20)
    if not whole:
        weight |= st.floats(1e-3, 1e3)
    size = draw(_sizes(classes))
    branch = st.lists(weight, min_size=size, max_size=size).filter(any)
    if branches is None:
        return np.array(draw(branch), float)
    return np.array([draw(branch) for _ in range(draw(_sizes(branches)))], float)


@st.composite
def tables(
    draw: st.DrawFn,
    rows: Size = (2, 30),
    columns: Size = (1, 4),
    *,
    task: Task = "classification",
    classes: Size = (2, 4),
    missing: bool = False,
    nominal: bool = True,
    ties: bool = True,
) -> tuple[dict[str, list[Any]], list[Any]]:
    """Draw `(columns, target)` for `fit`: a dict of lists named `x0`, `x1`, ..., and a list.

    Args:
        rows: The number of rows, or the fewest and the most.
        columns: Likewise for columns.
        task: Whether the target is text or floats. Pass it to `fit` too, as floats may be whole.
        classes: The number of classes to draw from, or the fewest and the most.
        missing: Let cells be NaN or None, though never a column's first.
        nominal: Let columns be text.
        ties: Let a numeric column repeat a value.
    """
    size = draw(_sizes(rows))

    def column(cells: st.SearchStrategy[Any], unique: bool = False) -> list[Any]:
        return draw(st.lists(cells, min_size=size, max_size=size, unique=unique))

    data = {}
    for i in range(draw(_sizes(columns))):
        gap: float | None
        if nominal and draw(st.booleans()):
            cells, gap = column(st.sampled_from(_PLAIN[: draw(st.integers(2, 5))])), None
        else:
            reach = draw(st.sampled_from([2, 8, 1000])) if ties else 1000 * size
            quarters = st.integers(-reach, reach).map(lambda n: n / 4)
            cells, gap = column(quarters, unique=not ties), math.nan
        if missing and size > 1:
            for row in draw(st.sets(st.integers(1, size - 1), max_size=size // 2)):
                cells[row] = gap
        data[f"x{i}"] = cells
    if task == "regression":
        return data, column(st.integers(-400, 400).map(lambda n: n / 8))
    return data, column(st.sampled_from([f"c{i}" for i in range(draw(_sizes(classes)))]))


@st.composite
def trees(
    draw: st.DrawFn,
    splits: Size = (0, 8),
    *,
    task: Task | None = None,
    targets: Size = (1, 2),
    routes: Sequence[str] = _ROUTES,
    kinds: Sequence[str] = ("number", "nominal", "ordered", "date"),
    costs: bool = True,
    awkward: bool = True,
    linear: bool = False,
) -> Tree:
    """Draw a tree whose summaries add up, with empty leaves and "is missing" tests among its nodes.

    The tests are drawn independently, so some branches may be out of any row's reach.

    Args:
        splits: The number of splits, or the fewest and the most.
        task: "classification", "regression", or None for either.
        targets: The number of targets, or the fewest and the most.
        routes: The ways that missing values may take.
        kinds: The kinds that features may have.
        costs: Let a tree have costs.
        awkward: Let text hold quotes, markup and control codes.
        linear: Let a split on a number test a `Linear` of several.
    """
    text = st.sampled_from(_AWKWARD if awkward else _PLAIN)
    types: list[st.SearchStrategy[Any]] = [text, st.integers(-2, 12), st.booleans()]
    types.append(st.sampled_from([-1.5, 0.1, 2.0]))
    labels = st.one_of([st.lists(t, min_size=2, max_size=5, unique=True) for t in types])
    features = []
    for name in draw(st.lists(text.filter(bool), min_size=1, max_size=4, unique=True)):
        kind: Any = draw(st.sampled_from(kinds))
        features.append(
            Feature(name, kind, sorted(draw(labels)) if kind in ("nominal", "ordered") else ())
        )
    names = [f"y{i}" for i in range(draw(_sizes(targets)))]
    classifies = (task or draw(st.sampled_from(_TASKS))) == "classification"
    classes = [sorted(draw(labels)) for _ in names] if classifies else []
    matrix = None
    if costs and len(classes) == 1 and draw(st.booleans()):
        every = range(len(classes[0]))
        matrix = tuple(
            tuple(0 if i == j else draw(st.integers(1, 5)) for j in every) for i in every
        )
    schema = Schema(features, names, matrix)
    answer = Answer.of(schema, list(map(tuple, classes)), USUAL)
    form = ClosedForm(Shares(), Mistakes()) if classifies else ClosedForm(Mean(), SquaredError())
    root = _Builder(draw, schema, answer, form, routes, linear).root(draw(_sizes(splits)))
    return Tree(root, answer.pack(classes), schema)


def _sizes(size: Size) -> st.SearchStrategy[int]:
    return st.just(size) if isinstance(size, int) else st.integers(*size)


@attrs.frozen
class _Builder:
    """Draws the nodes of one tree."""

    draw: st.DrawFn
    schema: Schema
    answer: Answer
    form: ClosedForm
    routes: Sequence[str]
    linear: bool

    def root(self, splits: int) -> Node:
        """Join subtrees from the leaves up, until the last split takes all that are left."""
        done: list[Node] = []
        for later in reversed(range(splits)):
            feature = self.pick(self.schema.features)
            width = self.draw(st.integers(2, max(2, len(feature.levels))))
            # Each later split can be relied on to take only two subtrees.
            least = max(0, len(done) - later)
            taken = self.draw(st.integers(least, min(width, len(done))))
            children = [done.pop() for _ in range(taken)]
            children += [self.leaf(may_be_empty=i > 0) for i in range(taken, width)]
            done.append(self.split(feature, self.draw(st.permutations(children))))
        return done[0] if done else self.leaf(may_be_empty=False)

    def pick(self, choices: Sequence[Any]) -> Any:
        return self.draw(st.sampled_from(choices))

    def leaf(self, may_be_empty: bool) -> Leaf:
        none = np.empty((1, 0))
        answer = self.answer
        if not answer.classes:
            weight = self.pick(_WEIGHTS if may_be_empty else _WEIGHTS[2:])
            means = [self.draw(st.integers(-999, 999)) / 7 for _ in answer.parts]
            return Leaf(Summary(weight, answer.pack(means), (), weight * self.pick(_WEIGHTS)))
        first, *others = answer.classes
        counts = np.array([self.pick(_WEIGHTS) for _ in first.labels])
        if not may_be_empty and not counts.any():
            counts[0] = 1
        # The other targets class the same rows differently.
        more = [
            np.bincount([self.pick(range(o.width)) for _ in counts], counts, o.width)
            for o in others
        ]
        side_by_side = np.concatenate([counts, *more])[None]
        return Leaf(self.summary(Totals(counts.sum(keepdims=True), side_by_side, none, none)))

    def summary(self, totals: Totals) -> Summary:
        (summary,) = self.answer.summaries(self.form.summarise(totals, self.answer))
        return summary

    def split(self, feature: Feature, children: list[Node]) -> Node:
        summary = self.summary(
            Totals.of_summaries([c.summary for c in children], self.answer).pooled()
        )
        route = self.route(len(children))
        node: Node
        if feature.is_categorical:
            needy = [i for i in range(len(children)) if i != route or not self.pick((0, 0, 1))]
            groups = self.groups(feature, len(children), needy)
            node = NominalSplit(feature.name, groups, children, summary, route)
        else:
            cut = self.cut(feature)
            gap = self.pick((None, 1e-7, 0.25, 1e5))
            near = (cut - gap, cut + gap) if gap and cut < cut + gap else None
            left, right = children
            tested = self.tested(feature)
            node = ThresholdSplit(tested, cut, left, right, summary, route, neighbours=near)
        return with_children(node, [_inherit(child, summary) for child in children])

    def tested(self, feature: Feature) -> Tested:
        if not self.linear or feature.kind != "number" or not self.pick((True, True, False)):
            return feature.name
        names = [own.name for own in self.schema.features if own.kind == "number"]
        chosen = self.draw(st.permutations(names))[self.pick((0, 0, len(names) // 2)) :]
        return Linear({name: self.pick(_COEFFICIENTS) for name in chosen})

    def cut(self, feature: Feature) -> float:
        if feature.kind == "date":
            return self.draw(st.integers(-(10**4), 10**4)) * float(self.pick((0.5, 60, 43_200)))
        return self.draw(st.sampled_from(_CUTS) | st.floats(allow_nan=False))

    def groups(self, feature: Feature, width: int, needy: Sequence[int] = ()) -> Groups:
        """Give a level to each `needy` child, and each other level to one of them or to none."""
        spare = [self.pick([*(needy or range(width)), None]) for _ in feature.levels[len(needy) :]]
        homes = list(zip(self.draw(st.permutations([*needy, *spare])), feature.levels, strict=True))
        return tuple(tuple(level for home, level in homes if home == i) for i in range(width))

    def route(self, width: int) -> MissingRoute:
        kind = self.pick(self.routes)
        if kind == "fractional":
            return "fractional"
        if kind == "child":
            return self.draw(st.integers(0, width - 1))
        tests: list[Surrogate] = []
        for feature in self.draw(st.lists(st.sampled_from(self.schema.features), max_size=2)):
            if feature.is_categorical:
                tests.append(NominalSurrogate(feature.name, self.groups(feature, width)))
            else:
                below, above = self.draw(st.permutations(range(width)))[:2]
                tests.append(ThresholdSurrogate(feature.name, self.cut(feature), below, above))
        return Surrogates(tests, self.pick([*range(width), None]))


def _inherit(child: Node, parent: Summary) -> Node:
    """Let an empty leaf predict as its parent does."""
    return child if child.summary.weight else Leaf(attrs.evolve(child.summary, value=parent.value))
