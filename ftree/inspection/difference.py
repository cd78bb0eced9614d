"""Where two trees differ."""

import math
from typing import Any, Literal, TypeAlias

import attrs

from ftree.conventions import TIE
from ftree.display import wording
from ftree.display.conditions import phrases_of, surrogates
from ftree.display.outcomes import Outcomes
from ftree.tree import Leaf, Node, Path, Summary, Surrogates, ThresholdSplit, Tree, preorder
from ftree.tree.schema import plain

Aspect: TypeAlias = Literal["schema", "test", "threshold", "missing", "value", "summary"]

_LONGEST = 60  # lines
_LISTED = 6  # branches, levels, or steps at either end of a path


@attrs.frozen
class _Trail:
    """The nodes visited, each as a step from an earlier one. Whole paths would fill the memory."""

    parents: list[int]
    steps: list[int]

    def add(self, parent: int, step: int) -> int:
        self.parents.append(parent)
        self.steps.append(step)
        return len(self.steps) - 1


@attrs.frozen
class _Place:
    trail: _Trail
    node: int

    def path(self) -> Path:
        steps = []
        node = self.node
        while node:
            steps.append(self.trail.steps[node])
            node = self.trail.parents[node]
        return tuple(reversed(steps))


@attrs.frozen(repr=False)
class Change:
    """One difference between two trees, as `diff` returns it. It prints as one line.

    Attributes:
        path: The child positions that lead from the root to the node, in both trees.
        aspect: The first of these in which the nodes differ: "schema", "test", "threshold",
            "missing" (the route of missing values), "value" or "summary" (weight, counts or risk).
        before: The node in the first tree.
        after: The node in the second tree.
    """

    _place: _Place = attrs.field(eq=_Place.path)
    aspect: Aspect
    before: Node
    after: Node
    _texts: tuple[str, str] = attrs.field(eq=False)

    @property
    def path(self) -> Path:
        return self._place.path()

    def __repr__(self) -> str:
        return f"Change(path={self.path}, aspect={self.aspect!r})"

    def __str__(self) -> str:
        path = self.path
        place = str(path)
        if len(path) > 3 * _LISTED:
            start, end = str(path[:_LISTED])[:-1], str(path[-_LISTED:])[1:]
            place = f"{start}, … {len(path) - 2 * _LISTED:,} more …, {end}"
        before, after = self._texts
        return f"{place} {self.aspect}: {before} ⇒ {after}"


class _Changes(tuple[Change, ...]):
    __slots__ = ()

    def __str__(self) -> str:
        more = [f"… {len(self) - _LONGEST:,} more"] if len(self) > _LONGEST else []
        return "\n".join([*map(str, self[:_LONGEST]), *more]) or "no differences"


def diff(before: Tree, after: Tree) -> tuple[Change, ...]:
    """Return a `Change` for each node that differs beyond rounding error, in pre-order.

    Below a different "test" the nodes do not correspond, so they are not compared. A difference
    in the features, targets, classes, costs or objective comes first, with the aspect "schema".

    Args:
        before: The tree to compare from.
        after: The tree to compare with it.

    Returns:
        A tuple that prints one change on each line. It is empty if the trees are the same.
    """
    old = _Describer(before)
    new = _Describer(after)
    changes = []
    trail = _Trail(parents=[0], steps=[0])
    if _differ_in_schema(before, after):
        texts = old.schema(new), new.schema(old)
        changes.append(Change(_Place(trail, 0), "schema", before.root, after.root, texts))
    pending = [(0, before.root, after.root)]
    while pending:
        at, one, other = pending.pop()
        if one is other:
            continue
        if aspect := _first_difference(one, other):
            texts = old.text(one, aspect), new.text(other, aspect)
            if texts[0] == texts[1]:
                texts = _in_full(one, aspect), _in_full(other, aspect)
            changes.append(Change(_Place(trail, at), aspect, one, other, texts))
        if aspect != "test":
            pairs = enumerate(zip(one.children, other.children, strict=True))
            pending += [(trail.add(at, i), ours, theirs) for i, (ours, theirs) in pairs][::-1]
    return _Changes(changes)


def _differ_in_schema(one: Tree, other: Tree) -> bool:
    """A tree holds no levels for a feature that it does not test, which is no difference."""
    shared = set.intersection(
        *({f.name for f in t.schema.features if f.levels} for t in (one, other))
    )
    same = one.schema.with_levels_only_for(shared) == other.schema.with_levels_only_for(shared)
    ours, theirs = one.objective, attrs.evolve(other.objective, constants=one.objective.constants)
    return not same or (one.classes, ours) != (other.classes, theirs)


def _first_difference(one: Node, other: Node) -> Aspect | None:
    if not (isinstance(one, Leaf) and isinstance(other, Leaf)):
        if isinstance(one, Leaf) or isinstance(other, Leaf):
            return "test"
        if one.question != other.question:
            both_cut = isinstance(one, ThresholdSplit) and isinstance(other, ThresholdSplit)
            return "threshold" if both_cut and one.feature == other.feature else "test"
        if one.missing != other.missing:
            return "missing"
    a, b = one.summary, other.summary
    if (a.value != b.value) if a.counts or b.counts else not _close(a.value, b.value):
        return "value"
    same = a.details.keys() == b.details.keys() and _close(_numbers(a), _numbers(b))
    return None if same else "summary"


def _numbers(summary: Summary) -> tuple[Any, ...]:
    details = plain([summary.details[name] for name in sorted(summary.details)])
    return summary.weight, summary.counts, summary.risk, summary.shift, details


def _close(one: Any, other: Any) -> bool:
    if one == other or isinstance(one, tuple) != isinstance(other, tuple):
        return bool(one == other)
    if isinstance(one, tuple):
        return len(one) == len(other) and all(map(_close, one, other))
    return math.isclose(one, other, rel_tol=TIE)


def _in_full(node: Node, aspect: Aspect) -> str:
    """Return what differs, for nodes whose short descriptions are the same."""
    if isinstance(node, Leaf) or aspect in ("value", "summary"):
        return repr(node.summary)
    return repr(node.question if aspect == "test" else getattr(node, aspect))


class _Describer:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.outcomes = Outcomes(tree)

    def text(self, node: Node, aspect: Aspect) -> str:
        if isinstance(node, Leaf) or aspect in ("value", "summary"):
            outcome = self.outcomes.outcome(node.summary)
            return f"leaf {outcome}" if aspect == "test" else outcome
        name = wording.label(node.feature)
        phrases = phrases_of(node, self.tree.schema)
        asked = [phrase.text(_LISTED) for phrase in phrases]
        if aspect == "missing":
            if isinstance(node.missing, Surrogates):
                return surrogates(node.missing, self.tree.schema, len(asked))
            return node.missing if node.missing == "fractional" else f"{name} {asked[node.missing]}"
        lists_levels = any(phrase.levels for phrase in phrases)
        text = f"{name} {_first_few(asked, ' | ') if lists_levels else asked[0]}"
        if aspect == "threshold":
            return text
        return f"{text} ({sum(not part.children for part in preorder(node)):,} leaves)"

    def schema(self, other: "_Describer") -> str:
        """Name the parts of the schema that are not as in the other tree."""
        ours, theirs = self._parts(), other._parts()
        own = [f"{name} {part}" for name, part in ours.items() if part != theirs.get(name)]
        return _first_few(own, "; ")

    def _parts(self) -> dict[str, str]:
        schema = self.tree.schema
        parts: dict[str, object] = {
            "targets": schema.targets,
            "classes": self.tree.classes,
            "costs": schema.costs,
            "objective": self.tree.objective,
            "features": tuple(schema.by_name),
        }
        texts = {name: wording.printable(str(part)) for name, part in parts.items()}
        for feature in schema.features:
            kind = f"{feature.kind} with a zone" if feature.zoned else feature.kind
            origin = f" from {feature.read_from}" if feature.read_from else ""
            texts[f"{feature.name!r}:"] = f"{feature.levels or kind}{origin}"
        return texts


def _first_few(texts: list[str], joint: str) -> str:
    return joint.join(texts if len(texts) <= _LISTED else [*texts[:_LISTED], "…"])
