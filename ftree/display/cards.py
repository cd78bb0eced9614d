"""What a picture says about each node in view."""

import unicodedata
from functools import lru_cache

import attrs

from ftree.display import wording
from ftree.display.outline import Depth, Room, Shown, outline
from ftree.display.wording import TAKES_MISSING, amount, label
from ftree.tree import Feature, Leaf, Path, Split, Summary, Surrogates, ThresholdSplit, Tree
from ftree.tree.queries import features_of

_ROOM = Room(depth=6, tips=24, branches=20)
_LONGEST = 17  # ems of text on one line
_LEVELS = 8  # listed on one edge
_WIDTHS = {
    **dict.fromkeys(" ijlI.,:;'|!", 0.33),
    **dict.fromkeys('frt()[]/\\-"*', 0.43),
    **dict.fromkeys("ABCDGHKNOQRUV&#<=>+~^≤≥", 0.82),
    **dict.fromkeys("mwMW@%…", 1.0),
}


@attrs.frozen
class Card:
    """A node's words. `heading` is the feature that it tests, or else its answer.

    `condition` belongs to the edge that leads to it. Long text is cut short, and whole in `about`.
    """

    shown: Shown
    parent: int | None
    condition: str
    heading: str
    detail: str
    hidden: str
    about: str


def cards(tree: Tree, max_depth: Depth, path: Path | None = None) -> list[Card]:
    """Return a card for each node in view."""
    features, digits = features_of(tree), wording.mean_digits(tree)
    made: list[Card] = []
    edges: list[tuple[int | None, str, str]] = [(None, "", "")]  # parent, condition, and in full
    for shown in outline(tree.root, max_depth, _ROOM, path):
        (parent, condition, in_full), node = edges.pop(), shown.node
        heading = answer = wording.answer(node.summary, digits)
        detail = wording.support(node.summary, tree.classes)
        if " of " not in detail or shown.children:
            detail = wording.rows(node.summary.weight)
        about = [in_full, f"{answer}: {_rows(node.summary, tree)}"]
        if shown.children and not isinstance(node, Leaf):
            heading = label(node.feature)
            detail += "" if tree.classes else f", mean {answer}"
            about.append(f"missing {heading}: {_route(node, features)}")
            branches = _branches(node, features[node.feature])
            edges += [(len(made), *branches[child.branch]) for child in reversed(shown.children)]
        leaves = shown.hidden_leaves()
        hidden = f"{wording.leaves(leaves)} hidden" if leaves else ""
        text = "\n".join(filter(None, about))
        made.append(Card(shown, parent, condition, shorten(heading), shorten(detail), hidden, text))
    return made


def footnotes(made: list[Card]) -> list[str]:
    """Return what a reader needs to know of the routes for missing values."""
    routes = [getattr(card.shown.node, "missing", None) for card in made if card.shown.children]
    notes = {
        f"{TAKES_MISSING} also takes missing values": any(
            card.condition.endswith(TAKES_MISSING) for card in made
        ),
        "surrogates route missing values": any(isinstance(route, Surrogates) for route in routes),
    }
    return [note for note, applies in notes.items() if applies]


@lru_cache(4096)
def ems(text: str) -> float:
    """Estimate a text's width generously, since the viewer chooses the font."""
    return sum(map(_ems, text))


def shorten(text: str, limit: float = _LONGEST) -> str:
    """Cut text to a width in ems."""
    if ems(text) <= limit:
        return text
    used = 1.0
    for end, character in enumerate(text):
        if (used := used + _ems(character)) > limit:
            return text[:end] + "…"
    return text


@lru_cache(4096)
def _ems(character: str) -> float:
    if character in _WIDTHS or character.isascii():
        return _WIDTHS.get(character, 0.7 if character.isupper() else 0.63)
    if unicodedata.combining(character):
        return 0
    if unicodedata.east_asian_width(character) in "WF":
        return 1.3 if unicodedata.category(character) == "So" else 1  # emoji are wider
    return 0.75 if character.islower() else 1


def _branches(split: Split, feature: Feature) -> list[tuple[str, str]]:
    """Return each branch's condition as the picture shows it, and in full."""
    branches, by_level = [], not wording.asks_if_missing(split, feature)
    for i, text in enumerate(wording.conditions(split, feature)):
        in_full = f"{label(split.feature)} {text}"
        if (
            isinstance(split, ThresholdSplit)
            or wording.cuts_the_order(split.groups, feature)
            or not by_level
        ):
            text = text.replace("<=", "≤")
        elif split.groups[i]:
            text = _listing(list(map(label, split.groups[i])))
        if i == split.missing and not in_full.endswith(" is missing"):
            text, in_full = f"{text} {TAKES_MISSING}", f"{in_full} or missing"
        branches.append((text, in_full))
    return branches


def _listing(levels: list[str]) -> str:
    """List as many levels as fit, and count the rest."""
    for kept in range(min(len(levels), _LEVELS), 0, -1):
        more = f" +{len(levels) - kept:,} more" if kept < len(levels) else ""
        if ems(text := ", ".join(levels[:kept]) + more) <= _LONGEST:
            return text
    return shorten(levels[0], _LONGEST - ems(more)) + more


def _rows(summary: Summary, tree: Tree) -> str:
    rows = wording.rows(summary.weight)
    if not tree.classes or isinstance(summary.value, tuple) or not summary.weight:
        return rows
    counts = zip(tree.classes, summary.counts, strict=True)
    return f"{rows} ({', '.join(f'{label(name)} {amount(n)}' for name, n in counts if n)})"


def _route(split: Split, features: dict[str, Feature]) -> str:
    if isinstance(split.missing, Surrogates):
        return wording.surrogates(split.missing, features, len(split.children))
    if split.missing == "fractional":
        return "shared among the branches"
    return f"branch {split.missing + 1}"
