"""The three kinds of node, and loops over them that no depth can overflow."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from operator import is_
from typing import Any, TypeAlias, TypeVar

import attrs

from ftree.tree.routes import Groups, Route, check_groups, check_route, check_threshold
from ftree.tree.schema import plain

T = TypeVar("T")
Path: TypeAlias = tuple[int, ...]

_LONGEST_REPR = 200  # nodes


@attrs.frozen
class Summary:
    """The training rows that reached a node.

    `value` is their label or mean, `counts` their weight in each class (empty for regression),
    and `risk` the weight misclassified or the sum of squares. With several targets, `value` and
    `counts` have an entry for each, and `risk` is the total.
    """

    weight: float = attrs.field(converter=float)
    value: Any = attrs.field(converter=plain)
    counts: tuple[Any, ...] = attrs.field(default=(), converter=plain)
    risk: float = attrs.field(default=0.0, converter=float)

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.counts, tuple):
            raise TypeError(f"counts must hold a weight for each class, got {self.counts!r}")
        several = self.counts and all(isinstance(counts, tuple) for counts in self.counts)
        for amounts in ((self.weight, self.risk), *(self.counts if several else [self.counts])):
            if not all(isinstance(n, int | float) and 0 <= n < math.inf for n in amounts):
                raise ValueError(f"weight, counts and risk must be finite and at least 0: {self}")


@attrs.frozen
class Leaf:
    """A node that answers."""

    summary: Summary

    def __attrs_post_init__(self) -> None:
        _check_summary(self.summary)

    @property
    def children(self) -> tuple["Node", ...]:
        return ()


class _Nested:
    """Value semantics for splits. The methods that attrs generates would recurse."""

    __slots__ = ()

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
        records = [(*_own_fields(n), getattr(n, "neighbours", None)) for n in preorder(self)]
        return _from_records, (records,)

    def __repr__(self: Any) -> str:
        if next(islice(preorder(self), _LONGEST_REPR, None), None) is None:
            return fold(self, _describe)
        return _describe(self, ["..."] * len(self.children))


def _neighbours(given: Sequence[float] | None) -> tuple[float, float] | None:
    match plain(given):
        case None:
            return None
        case (int() | float() as low, int() | float() as high) if low == low and high == high:
            return float(low), float(high)
    raise ValueError(f"neighbours must be two numbers or None, got {given!r}")


@attrs.frozen(eq=False, repr=False)
class ThresholdSplit(_Nested):
    """Send `feature <= threshold` left and the rest right.

    An infinite threshold with `missing=1` is the test "is missing". `neighbours` are the training
    values on either side of the threshold. They say how far printing may round it, and take no
    part in equality.
    """

    feature: str
    threshold: float = attrs.field(converter=float)
    left: "Node"
    right: "Node"
    summary: Summary
    missing: Route = attrs.field(default="fractional", converter=plain)
    neighbours: tuple[float, float] | None = attrs.field(
        default=None, kw_only=True, converter=_neighbours
    )

    def __attrs_post_init__(self) -> None:
        check_threshold(self.feature, self.threshold)
        _check_split(self)

    @property
    def children(self) -> tuple["Node", ...]:
        return self.left, self.right


def _nodes(nodes: Iterable["Node"]) -> tuple["Node", ...]:
    return tuple(nodes)


@attrs.frozen(eq=False, repr=False)
class NominalSplit(_Nested):
    """Send each group of levels to its child. A level in no group counts as missing.

    The child that takes the missing values may have an empty group: the test "is missing".
    """

    feature: str
    groups: Groups = attrs.field(converter=plain)
    children: tuple["Node", ...] = attrs.field(converter=_nodes)
    summary: Summary
    missing: Route = attrs.field(default="fractional", converter=plain)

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


Split: TypeAlias = ThresholdSplit | NominalSplit
Node: TypeAlias = Leaf | ThresholdSplit | NominalSplit


def preorder(root: Node) -> Iterator[Node]:
    """Yield every node, each before its children."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += node.children[::-1]


def fold(root: Node, combine: Callable[[Node, list[T]], T]) -> T:
    """Reduce a tree from the leaves up: `combine` gets a node and its children's results."""
    results: list[T] = []
    for node in reversed(list(preorder(root))):
        results.append(combine(node, [results.pop() for _ in node.children]))
    return results[0]


def with_children(node: Node, children: Sequence[Node]) -> Node:
    """Return the node with these children: the very same node if they are its own."""
    if isinstance(node, Leaf) or all(map(is_, children, node.children)):
        return node
    if isinstance(node, NominalSplit):
        return attrs.evolve(node, children=children)
    return attrs.evolve(node, left=children[0], right=children[1])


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


def _check_summary(summary: object) -> None:
    if not isinstance(summary, Summary):
        raise TypeError(f"a node's summary must be a Summary, got {summary!r}")


def _check_split(split: Split) -> None:
    _check_summary(split.summary)
    for child in split.children:
        if not isinstance(child, Node):
            raise TypeError(f"the children of {split.feature!r} must be nodes, got {child!r}")
    check_route(split.feature, split.missing, len(split.children))


def _own_fields(node: Node) -> tuple[Any, ...]:
    if isinstance(node, Leaf):
        return Leaf, node.summary
    test = node.groups if isinstance(node, NominalSplit) else node.threshold
    return type(node), node.summary, node.feature, test, node.missing


def _from_records(records: list[tuple[Any, ...]]) -> Node:
    done: list[Node] = []
    for kind, summary, *fields, neighbours in reversed(records):
        if kind is Leaf:
            done.append(Leaf(summary))
            continue
        feature, test, missing = fields
        if kind is NominalSplit:
            done.append(kind(feature, test, [done.pop() for _ in test], summary, missing))
        else:
            left, right = done.pop(), done.pop()
            done.append(kind(feature, test, left, right, summary, missing, neighbours=neighbours))
    return done[0]


def _describe(node: Node, children: list[str]) -> str:
    if isinstance(node, Leaf):
        return repr(node)
    if isinstance(node, NominalSplit):
        test = f"groups={node.groups!r}, children=({', '.join(children)})"
    else:
        test = f"threshold={node.threshold!r}, left={children[0]}, right={children[1]}"
    rest = f"summary={node.summary!r}, missing={node.missing!r}"
    return f"{type(node).__name__}(feature={node.feature!r}, {test}, {rest})"
