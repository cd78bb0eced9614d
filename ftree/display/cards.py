"""What a picture says about each node in view."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import attrs

from ftree.display import wording
from ftree.display.conditions import Phrase, printed_phrases, surrogates
from ftree.display.outcomes import Outcomes, significance
from ftree.display.outline import Depth, Room, Shown, outline
from ftree.display.palette import Key, Palette
from ftree.display.wording import TAKES_MISSING, label
from ftree.tree import Label, Leaf, Linear, Path, Schema, Split, Surrogates, Tree
from ftree.tree.linear import written_terms

_ROOM = Room(depth=6, tips=24, branches=20)
_LONGEST = 17  # ems of text on one line
_LEVELS = 8  # listed on one edge
_LINES = 6  # of a sum of columns
_TERM = re.compile(r" (?=[-+] )")  # the space before a term of an equation
_WIDTHS = {
    **dict.fromkeys(" ijlI.,:;'|!", 0.33),
    **dict.fromkeys('frt()[]/\\-"*', 0.43),
    **dict.fromkeys("ABCDGHKNOQRUV&#<=>+~^≤≥", 0.82),
    **dict.fromkeys("mwMW@%…", 1.0),
}


@attrs.frozen
class Card:
    """A node's words. `heading` is the feature that it tests, or else its answer.

    `notes` are further lines. `condition` belongs to the edge that leads to it, which may also take
    missing values. Long text is cut short, and whole in `about`.
    """

    shown: Shown
    parent: int | None
    condition: str
    takes_missing: bool
    heading: str
    detail: str
    notes: tuple[str, ...]
    hidden: str
    about: str


class _Edge(NamedTuple):
    parent: int | None = None
    condition: str = ""
    in_full: str = ""
    takes_missing: bool = False


def cards(tree: Tree, max_depth: Depth, path: Path | None = None, room: Room = _ROOM) -> list[Card]:
    """Return a card for each node in view."""
    outcomes = Outcomes(tree)
    made: list[Card] = []
    edges = [_Edge()]
    for shown in outline(tree.root, max_depth, room, path):
        edge = edges.pop()
        node = shown.node
        summary = node.summary
        heading = value = outcomes.headline(summary.value, named=False)
        detail = wording.rows(summary.weight)
        about = [edge.in_full, f"{outcomes.headline(summary.value)}: {outcomes.rows(summary)}"]
        notes = outcomes.remarks(summary)
        about.append(", ".join(notes))
        if isinstance(node, Leaf) or not shown.children:
            rates = [f"{shorten(name, 7)} {rate}" for name, rate in outcomes.rare_rates(summary)]
            detail = ", ".join([*rates, detail]) if rates else outcomes.agreeing(summary) or detail
            notes = outcomes.grounds(summary) + notes
        else:
            heading = label(node.feature)
            notes = list(filter(None, [significance(summary)]))
            if summary in outcomes.intervals:  # on a line of its own, to leave room for the plots
                notes.append(value)
            elif not summary.counts and tree.answer.is_bare and not summary.details.curve:
                named = f"{outcomes.noun} {outcomes.value(summary.value)}"
                on_one_line = f"{detail}, {named}"
                if ems(on_one_line) <= _LONGEST:
                    detail = on_one_line
                else:
                    notes.append(named)
            about.append(f"missing {heading}: {_route(node, tree.schema)}")
            asked = printed_phrases(node, tree.schema, _fits_on_an_edge)
            edges += [_edge(len(made), heading, asked[c.branch]) for c in reversed(shown.children)]
        notes = [line for long in wrapped(notes, ", ") for line in wrapped(long.split(" "), " ")]
        if tree.answer.regressors and not shown.children:  # an intercept alone would mislead
            heading = f"{shorten(label(tree.schema.targets[0]), _LONGEST - 2)} ="
            notes = wrapped(_TERM.split(value), " ")
        elif not shown.children and not summary.counts:  # a number must not be cut short
            heading, *rest = wrapped(value.split(" "), " ")
            notes = rest + notes
        elif shown.children and isinstance(tested := node.questions[0].feature, Linear):
            heading, *rest = _lines_of(tested)
            notes = rest + notes
        leaves = shown.hidden_leaves()
        card = Card(
            shown=shown,
            parent=edge.parent,
            condition=edge.condition,
            takes_missing=edge.takes_missing,
            heading=shorten(heading),
            detail=shorten(detail),
            notes=tuple(map(shorten, notes)),
            hidden=f"{wording.leaves(leaves)} hidden" if leaves else "",
            about="\n".join(filter(None, about)),
        )
        made.append(card)
    return made


def wrapped(parts: list[str], joint: str, limit: float = _LONGEST) -> list[str]:
    """Join parts into as few lines of so many ems as hold them."""
    lines: list[str] = []
    for part in parts:
        if lines and ems(lines[-1] + joint + part) <= limit:
            lines[-1] += joint + part
        else:
            lines.append(part)
    return lines


def _lines_of(linear: Linear) -> list[str]:
    """Write out as many terms of a sum as fit, and count the rest."""
    terms = list(map(wording.printable, written_terms(linear)))
    if len(lines := wrapped(terms, " ")) <= _LINES:
        return lines
    kept = next(n for n in count() if len(wrapped(terms[: n + 1], " ")) == _LINES)
    return [*lines[: _LINES - 1], f"… {len(terms) - kept:,} more terms"]


def legend_keys(tree: Tree, palette: Palette, made: list[Card]) -> list[Key]:
    """Return the tree's heading, and then what its colours and marks mean."""
    answer = tree.answer
    entries = [Key([], shorten(wording.heading(tree), 40))]
    if answer.is_vector and not answer.regressors:
        entries.append(Key([], shorten(f"[{', '.join(map(wording.label, answer.names))}]", 30)))
    if len(made) > 1 or tree.objective.gives == "targets":  # one estimate needs no scale
        if not answer.is_bare:
            entries.append(Key([], f"colours show {shorten(label(answer.names[palette.part]))}"))
        entries += [Key(colours, shorten(text, 34)) for colours, text in palette.legend()]
    return entries + [Key([], note) for note in footnotes(tree, made)]


def footnotes(tree: Tree, made: list[Card]) -> list[str]:
    """Return what a reader needs to know of the headlines, and of the routes for missing values."""
    opened = [card.shown.node for card in made if card.shown.children]
    notes = {
        f"{TAKES_MISSING} also takes missing values": any(card.takes_missing for card in made),
        "surrogates route missing values": any(len(node.questions) > 1 for node in opened),
    }
    return Outcomes(tree).definitions() + [note for note, applies in notes.items() if applies]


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


def _edge(parent: int, name: str, phrase: Phrase) -> _Edge:
    brief = _listing(list(map(label, phrase.levels))) if phrase.levels else phrase.text()
    if phrase.relation == "<=":
        brief = f"≤ {phrase.bound}"
    mark = f" {TAKES_MISSING}" if phrase.or_missing else ""
    return _Edge(parent, brief + mark, f"{name} {phrase.marked('or missing')}", phrase.or_missing)


def _fits_on_an_edge(levels: Sequence[Label]) -> bool:
    """Tell whether a branch's label has room to name all its levels."""
    if len(levels) > _LEVELS:
        return False
    return len(levels) <= 1 or ems(", ".join(map(label, levels))) <= _LONGEST


def _listing(levels: list[str]) -> str:
    """List as many levels as fit, and count the rest."""
    for kept in range(min(len(levels), _LEVELS), 0, -1):
        more = f" +{len(levels) - kept:,} more" if kept < len(levels) else ""
        if ems(text := ", ".join(levels[:kept]) + more) <= _LONGEST:
            return text
    return shorten(levels[0], _LONGEST - ems(more)) + more


def _route(split: Split, schema: Schema) -> str:
    if isinstance(split.missing, Surrogates):
        return surrogates(split.missing, schema, len(split.children))
    if split.missing == "fractional":
        return "shared among the branches"
    return f"branch {split.missing + 1}"
