"""The three kinds of node, and loops over them that no depth can overflow."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice
from operator import is_
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar, assert_never

import attrs

from ftree.conventions import OmitsUnsetOptions
from ftree.tree.details import NO_DETAILS, Details, as_details
from ftree.tree.linear import Linear, Tested
from ftree.tree.questions import Cut, Grouping, Groups, Question
from ftree.tree.routes import MissingRoute, Surrogates, check_groups, check_route, check_threshold
from ftree.tree.schema import plain

T = TypeVar("T")
Path: TypeAlias = tuple[int, ...]

_LONGEST_REPR = 200  # nodes


class _Unstated(float):
    """The risk of a summary that was given none. It reads as 0 until a `Tree` settles it."""


def _as_risk(risk: float) -> float:
    return risk if isinstance(risk, _Unstated) else float(risk)


def _unless_zero(shift: tuple[float, ...]) -> tuple[float, ...]:
    """A shift of zeros equals none, which arrays cannot tell it from."""
    return shift if any(shift) else ()


@attrs.frozen(repr=False)
class Summary(OmitsUnsetOptions):
    """What a node knows about the training rows that reached it.

    Attributes:
        weight: Their total weight, which without weights is their number.
        value: What the node predicts: a label, a number or a vector. With several targets it has an
            entry for each.
        counts: Their weight in each class, for each target if there are several. Empty for numbers.
        risk: Their weighted loss under `value`, added over the targets. If it is left out, a `Tree`
            works it out from the counts. Without counts the tree's risks are then unknown.
        shift: What shrinking added to each class's share or to each number, if anything.
        details: Anything else that was noted, by name, such as a survival curve or a p-value.
    """

    weight: float = attrs.field(converter=float)
    value: Any = attrs.field(converter=plain)
    counts: tuple[Any, ...] = attrs.field(default=(), converter=plain)
    risk: float = attrs.field(default=_Unstated(), converter=_as_risk)
    shift: tuple[float, ...] = attrs.field(
        default=(), converter=plain, kw_only=True, eq=_unless_zero
    )
    details: Details = attrs.field(default=NO_DETAILS, converter=as_details, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.counts, tuple) or not isinstance(self.shift, tuple):
            raise TypeError(f"counts and shift must hold a number for each class, got {self}")
        nested = self.counts and all(isinstance(counts, tuple) for counts in self.counts)
        amounts = (self.weight, *(chain.from_iterable(self.counts) if nested else self.counts))
        if not all(isinstance(n, int | float) and 0 <= n < math.inf for n in amounts):
            raise ValueError(f"weight and counts must be finite and at least 0: {self}")
        if not all(
            isinstance(n, int | float) and math.isfinite(n) for n in (self.risk, *self.shift)
        ):
            raise ValueError(f"risk and shift must be finite: {self}")


def lacks_risk(summary: Summary) -> bool:
    """Tell whether a summary has rows, and was not given their risk."""
    return isinstance(summary.risk, _Unstated) and summary.weight > 0


@attrs.frozen
class Leaf:
    """A node with no test, which gives the answer. Its `children` are empty.

    Attributes:
        summary: What is known of the training rows that reached it.
    """

    summary: Summary

    def __attrs_post_init__(self) -> None:
        _check_summary(self.summary)

    @property
    def children(self) -> tuple["Node", ...]:
        return ()

    @property
    def questions(self) -> tuple[Question, ...]:
        return ()


class _Split:
    """What both kinds of split share. The methods that attrs would generate recurse."""

    __slots__ = ()

    @property
    def questions(self: Any) -> tuple[Question, ...]:
        """All that it may ask of a row: its own question, then its surrogates."""
        surrogates = self.missing.tests if isinstance(self.missing, Surrogates) else ()
        return (self.question, *surrogates)

    @property
    def last_resort(self: Any) -> int | Literal["fractional"] | None:
        """Where a row goes that no question can place. With None it stops here."""
        route: MissingRoute = self.missing
        return route.otherwise if isinstance(route, Surrogates) else route

    def __eq__(self: Any, other: Any) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        pending = [(self, other)]
        while pending:
            ours, theirs = pending.pop()
            if ours is not theirs:
                if _own_fields(ours) != _own_fields(theirs):
                    return False
                pending += zip(ours.children, theirs.children, strict=True)
        return True

    def __hash__(self: Any) -> int:
        return hash(tuple(map(_own_fields, preorder(self))))

    def __reduce__(self: Any) -> tuple[Any, ...]:
        return _from_preorder, (list(map(_own_fields, preorder(self))),)

    def __repr__(self: Any) -> str:
        if next(islice(preorder(self), _LONGEST_REPR, None), None) is None:
            return fold_nodes(self, _describe)
        return _describe(self, ["..."] * len(self.children))


def _neighbours(given: Sequence[float] | None) -> tuple[float, float] | None:
    match plain(given):
        case None:
            return None
        case (int() | float() as low, int() | float() as high) if low == low and high == high:
            return float(low), float(high)
    raise ValueError(f"neighbours must be two numbers or None, got {given!r}")


@attrs.frozen(eq=False, repr=False)
class ThresholdSplit(_Split):
    """A node that sends `feature <= threshold` left, and the rest right.

    An infinite threshold with `missing=1` is the test "is missing".

    Attributes:
        feature: The name of the column that it tests, or a `Linear` of several.
        threshold: The greatest value that goes left. A date is in seconds since 1970.
        left: The first of its `children`.
        right: The second.
        summary: What is known of the training rows that reached it.
        missing: Where a row goes if it lacks the value: the position of a child, "fractional" for
            every child in proportion to its weight, or `Surrogates`.
        neighbours: The training values on either side of the threshold, which say how far printing
            may round it. They take no part in equality.
    """

    feature: Tested
    threshold: float = attrs.field(converter=float)
    left: "Node"
    right: "Node"
    summary: Summary
    missing: MissingRoute = attrs.field(default="fractional", converter=plain)
    neighbours: tuple[float, float] | None = attrs.field(
        default=None, kw_only=True, converter=_neighbours
    )

    def __attrs_post_init__(self) -> None:
        check_threshold(self.feature, self.threshold)
        _check_split(self)

    @property
    def children(self) -> tuple["Node", ...]:
        return self.left, self.right

    @property
    def question(self) -> Cut:
        return _cut(self.feature, self.threshold, 0, 1, self.neighbours)


def _nodes(nodes: Iterable["Node"]) -> tuple["Node", ...]:
    return tuple(nodes)


@attrs.frozen(eq=False, repr=False)
class NominalSplit(_Split):
    """A node that sends each group of levels to its child. A level in no group counts as missing.

    The child that takes the missing values may have an empty group: the test "is missing".

    Attributes:
        feature: The name of the column that it tests.
        groups: A tuple of levels for each child.
        children: Two or more nodes.
        summary: What is known of the training rows that reached it.
        missing: Where a row goes if it lacks the value: the position of a child, "fractional" for
            every child in proportion to its weight, or `Surrogates`.
    """

    feature: str
    groups: Groups = attrs.field(converter=plain)
    children: tuple["Node", ...] = attrs.field(converter=_nodes)
    summary: Summary
    missing: MissingRoute = attrs.field(default="fractional", converter=plain)

    def __attrs_post_init__(self) -> None:
        check_groups(self.feature, self.groups)
        if not len(self.groups) == len(self.children) >= 2:
            raise ValueError(
                f"the split on {self.feature!r} needs two or more children and a group for each, "
                f"got {len(self.children)} children and {len(self.groups)} groups"
            )
        _check_split(self)
        if any(not group and i != self.missing for i, group in enumerate(self.groups)):
            raise ValueError(
                f"the split on {self.feature!r} has an empty group that no row can reach; "
                "give it a level, or send the missing values there"
            )

    @property
    def question(self) -> Grouping:
        return trusted_grouping(self.feature, self.groups)


Split: TypeAlias = ThresholdSplit | NominalSplit
Node: TypeAlias = Leaf | ThresholdSplit | NominalSplit
"""Any node. Each kind has a `summary` and `children`."""


def preorder(root: Node) -> Iterator[Node]:
    """Yield every node, each before its children."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += node.children[::-1]


def fold_nodes(root: Node, combine: Callable[[Node, list[T]], T]) -> T:
    """Reduce a tree from the leaves up: `combine` gets a node and its children's results."""
    results: list[T] = []
    for node in reversed(list(preorder(root))):
        results.append(combine(node, [results.pop() for _ in node.children]))
    return results[0]


def shares(split: Split) -> tuple[float, ...]:
    """Return the part of a row that a fractional route sends to each child."""
    weights = [child.summary.weight for child in split.children]
    total = sum(weights)
    return tuple(weight / total if total else 1 / len(weights) for weight in weights)


def split_on(
    question: Question, children: Sequence[Node], summary: Summary, missing: MissingRoute
) -> Split:
    """Return the split that asks a question. Its parts are trusted to fit together."""
    match question:
        case Cut(feature, threshold, neighbours=neighbours):
            left, right = children
            return trusted_threshold_split(
                feature, threshold, left, right, summary, missing, neighbours
            )
        case Grouping(feature, groups):
            return _nominal_split(feature, groups, tuple(children), summary, missing)
        case _:
            assert_never(question)


def with_children(node: Node, children: Sequence[Node]) -> Node:
    """Return the node with these children: a leaf if there are none, itself if they are its own."""
    if isinstance(node, Leaf):
        return node
    if not children:
        return Leaf(node.summary)
    if all(map(is_, children, node.children)):
        return node
    return split_on(node.question, children, node.summary, node.missing)


def with_summary(node: Node, summary: Summary) -> Node:
    """Return the node with this summary: itself if that is equal to its own."""
    if summary == node.summary and lacks_risk(summary) == lacks_risk(node.summary):
        return node
    if isinstance(node, Leaf):
        return Leaf(summary)
    return split_on(node.question, node.children, summary, node.missing)


def link(nodes: Sequence[Node], children: Callable[[int], Sequence[int]]) -> Node:
    """Return `nodes[0]`, with the nodes at `children(i)` put under each `nodes[i]` on the way."""
    order = [0]
    families = []
    for node in order:
        families.append(children(node))
        order += families[-1]
    built: dict[int, Node] = {}
    for node, family in zip(reversed(order), reversed(families), strict=True):
        built[node] = with_children(nodes[node], [built.pop(child) for child in family])
    return built[0]


def unchecked(kind: type[T]) -> Callable[..., T]:
    """Return a constructor that takes every field in order and, trusting them, checks none."""
    draft = _draft_of(kind)  # type: ignore[arg-type]

    def make(*fields: Any) -> Any:
        value = draft(*fields)
        value.__class__ = kind
        return value

    return make


@cache
def _draft_of(kind: Any) -> Any:
    """Return a subclass that is not frozen, and so is several times quicker to fill."""
    assign = attrs.make_class("Plain", list(attrs.fields_dict(kind))).__init__  # type: ignore[misc]
    thawed = {name: getattr(object, name) for name in ("__setattr__", "__delattr__")}
    return type("Draft", (kind,), {"__slots__": (), "__init__": assign, **thawed})


trusted_summary = unchecked(Summary)
trusted_leaf = unchecked(Leaf)
trusted_threshold_split = unchecked(ThresholdSplit)
trusted_grouping = unchecked(Grouping)
trusted_linear = unchecked(Linear)
_cut = unchecked(Cut)
_nominal_split = unchecked(NominalSplit)


def _check_summary(summary: object) -> None:
    if not isinstance(summary, Summary):
        raise TypeError(f"a node's summary must be a Summary, got {summary!r}")


def _check_split(split: Split) -> None:
    _check_summary(split.summary)
    for child in split.children:
        if not isinstance(child, Node):
            raise TypeError(f"the children of {split.feature!r} must be nodes, got {child!r}")
    check_route(split.feature, split.missing, len(split.children))


class _OwnFields(NamedTuple):
    """A node without its children."""

    summary: Summary
    question: Question | None = None
    missing: MissingRoute = "fractional"
    width: int = 0


def _own_fields(node: Node) -> _OwnFields:
    if isinstance(node, Leaf):
        return _OwnFields(node.summary)
    return _OwnFields(node.summary, node.question, node.missing, len(node.children))


def _from_preorder(nodes: list[_OwnFields]) -> Node:
    done: list[Node] = []
    for node in reversed(nodes):
        children = [done.pop() for _ in range(node.width)]
        if node.question is None:
            done.append(Leaf(node.summary))
        else:
            done.append(split_on(node.question, children, node.summary, node.missing))
    return done.pop()


def _describe(node: Node, children: list[str]) -> str:
    match node:
        case Leaf():
            return repr(node)
        case NominalSplit():
            test = f"groups={node.groups!r}, children=({', '.join(children)})"
        case ThresholdSplit():
            test = f"threshold={node.threshold!r}, left={children[0]}, right={children[1]}"
        case _:
            assert_never(node)
    rest = f"summary={node.summary!r}, missing={node.missing!r}"
    return f"{type(node).__name__}(feature={node.feature!r}, {test}, {rest})"
