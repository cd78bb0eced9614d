"""A tree as indented text."""

from ftree.display import wording
from ftree.display.outline import Depth, Room, outline
from ftree.display.wording import TAKES_MISSING, label
from ftree.tree import Leaf, Surrogates, Tree
from ftree.tree.queries import features_of

_ROOM = Room(depth=16, tips=150, branches=60)
_LEVELS = 30  # of one group, unless a depth is given


def to_text(tree: Tree, *, max_depth: Depth = "auto") -> str:
    """Return what `print(tree)` shows: a line for each branch, with the answers and their rows.

    A large tree is folded, with a count of what is hidden; `max_depth=None` shows all of it.
    Thresholds are rounded only as far as they still separate the same training rows.
    """
    features = features_of(tree)
    digits = wording.mean_digits(tree)
    max_levels = _LEVELS if max_depth == "auto" else None
    lines: list[str] = []
    notes: list[str] = []
    pending = [(wording.heading(tree), "")]  # how each node's line starts, and those below it
    any_marked, all_hidden = False, 0
    for shown in outline(tree.root, max_depth, _ROOM):
        (line, indent), node = pending.pop(), shown.node
        if not shown.children:
            line += f" → {wording.outcome(node.summary, tree.classes, digits)}"
        if hidden := shown.hidden_leaves():
            line += f" … {wording.leaves(hidden)} hidden"
            all_hidden += hidden
        lines.append(line)
        if isinstance(node, Leaf) or not shown.children:
            continue
        name = label(node.feature)
        texts = wording.marked_conditions(node, features[node.feature], max_levels=max_levels)
        if isinstance(node.missing, Surrogates):
            mark = f"[{len(notes) + 1}]"
            route = wording.surrogates(node.missing, features, len(node.children))
            notes.append(f"{mark} if {name} is missing: {route}")
            texts = [f"{text} {mark}" for text in texts]
        for child in reversed(shown.children):
            twig, stem = ("└─ ", "   ") if child is shown.children[-1] else ("├─ ", "│  ")
            pending.append((f"{indent}{twig}{name} {texts[child.branch]}", indent + stem))
            any_marked |= texts[child.branch].endswith(TAKES_MISSING)
    lines += notes
    if any_marked:
        lines.append(f"{TAKES_MISSING} also takes missing values")
    if all_hidden and max_depth == "auto":
        lines.append(
            f"… {all_hidden:,} leaves hidden in all; to_text(tree, max_depth=None) unfolds"
        )
    return "\n".join(lines)
