"""Where two trees differ."""

import math
from typing import Any, Literal, TypeAlias

import attrs

from ftree.conventions import TIE
from ftree.display import wording
from ftree.tree import Leaf, Node, NominalSplit, Path, Surrogates, Tree, preorder
from ftree.tree.queries import features_of

Aspect: TypeAlias = Literal["schema", "test", "threshold", "missing", "value", "summary"]

_LONGEST = 60  # lines
_LISTED = 6  # branches, levels, or steps at either end of a path


@attrs.frozen
class Change:
    """The nodes at one path, and the first `aspect` in which they differ."""

    path: Path
    aspect: Aspect
    before: Node = attrs.field(repr=False)
    after: Node = attrs.field(repr=False)
    _texts: tuple[str, str] = attrs.field(default=("", ""), eq=False, repr=False)

    def __str__(self) -> str:
        place = str(self.path)
        if len(self.path) > 3 * _LISTED:
            start, end = str(self.path[:_LISTED])[:-1], str(self.path[-_LISTED:])[1:]
            place = f"{start}, … {len(self.path) - 2 * _LISTED:,} more …, {end}"
        return f"{place} {self.aspect}: {self._texts[0]} ⇒ {self._texts[1]}"


class _Changes(tuple[Change, ...]):
    __slots__ = ()

    def __str__(self) -> str:
        more = [f"… {len(self) - _LONGEST:,} more"] if len(self) > _LONGEST else []
        return "\n".join([*map(str, self[:_LONGEST]), *more]) or "no differences"


def diff(before: Tree, after: Tree) -> tuple[Change, ...]:
    """Return a `Change` for each node that differs beyond rounding error, in pre-order.

    Below a different "test" the nodes do not correspond, so they are not compared. A difference
    in the features, targets, classes or costs comes first, with the aspect "schema".
    """
    old, new, changes = _Describer(before), _Describer(after), []
    if (before.schema, before.classes) != (after.schema, after.classes):
        texts = old.schema(new), new.schema(old)
        changes.append(Change((), "schema", before.root, after.root, texts))
    pending: list[tuple[Path, Node, Node]] = [((), before.root, after.root)]
    while pending:
        path, one, other = pending.pop()
        if one is other:
            continue
        if aspect := _first_difference(one, other):
            texts = old.text(one, aspect), new.text(other, aspect)
            if texts[0] == texts[1]:
                texts = _in_full(one, aspect), _in_full(other, aspect)
            changes.append(Change(path, aspect, one, other, texts))
        if aspect != "test":
            pairs = enumerate(zip(one.children, other.children, strict=True))
            pending += [((*path, i), *pair) for i, pair in pairs][::-1]
    return _Changes(changes)


def _first_difference(one: Node, other: Node) -> Aspect | None:
    def differ(*names: str) -> bool:
        return any(getattr(one, name, None) != getattr(other, name, None) for name in names)

    if differ("feature", "groups"):
        return "test"
    if differ("threshold"):
        return "threshold"
    if differ("missing"):
        return "missing"
    a, b = one.summary, other.summary
    if (a.value != b.value) if a.counts or b.counts else not _close(a.value, b.value):
        return "value"
    return None if _close((a.weight, a.counts, a.risk), (b.weight, b.counts, b.risk)) else "summary"


def _close(one: Any, other: Any) -> bool:
    if one == other or isinstance(one, tuple) != isinstance(other, tuple):
        return bool(one == other)
    if isinstance(one, tuple):
        return len(one) == len(other) and all(map(_close, one, other))
    return math.isclose(one, other, rel_tol=TIE)


def _in_full(node: Node, aspect: Aspect) -> str:
    """Return what differs, for nodes whose short descriptions are the same."""
    if aspect in ("value", "summary"):
        return repr(node.summary)
    if aspect == "test":
        return repr((getattr(node, "feature", None), getattr(node, "groups", None)))
    return repr(getattr(node, aspect))


class _Describer:
    def __init__(self, tree: Tree) -> None:
        self.tree, self.features, self.digits = tree, features_of(tree), wording.mean_digits(tree)

    def text(self, node: Node, aspect: Aspect) -> str:
        if isinstance(node, Leaf) or aspect in ("value", "summary"):
            outcome = wording.outcome(node.summary, self.tree.classes, self.digits)
            return f"leaf {outcome}" if aspect == "test" else outcome
        name = wording.label(node.feature)
        asked = wording.conditions(node, self.features[node.feature], _LISTED)
        if aspect == "missing":
            if isinstance(node.missing, Surrogates):
                return wording.surrogates(node.missing, self.features, len(asked))
            return node.missing if node.missing == "fractional" else f"{name} {asked[node.missing]}"
        shown = asked[: _LISTED if isinstance(node, NominalSplit) else 1]
        text = f"{name} {' | '.join(shown)}{' | …' * (len(asked) > _LISTED)}"
        if aspect == "threshold":
            return text
        return f"{text} ({sum(not part.children for part in preorder(node)):,} leaves)"

    def schema(self, other: "_Describer") -> str:
        """Name the parts of the schema that are not as in the other tree."""
        ours, theirs = self._parts(), other._parts()
        own = [f"{name} {part}" for name, part in ours.items() if part != theirs.get(name)]
        return "; ".join(own[:_LISTED] + ["…"] * (len(own) > _LISTED))

    def _parts(self) -> dict[str, str]:
        schema = self.tree.schema
        parts = {"targets": schema.targets, "classes": self.tree.classes, "costs": schema.costs}
        parts["features"] = tuple(self.features)
        texts = {name: wording.printable(str(part)) for name, part in parts.items()}
        return texts | {f"{f.name!r}:": str(f.levels or f.kind) for f in schema.features}
