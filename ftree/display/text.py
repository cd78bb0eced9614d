"""A tree as indented text."""

from ftree.display import wording
from ftree.display.conditions import printed_phrases, surrogates
from ftree.display.outcomes import Outcomes, significance
from ftree.display.outline import Depth, Room, outline
from ftree.display.wording import TAKES_MISSING, label
from ftree.tree import Leaf, Surrogates, Tree

_ROOM = Room(depth=16, tips=150, branches=60)
_LEVELS = 30  # of one group, unless a depth is given


def to_text(tree: Tree, *, max_depth: Depth = "auto") -> str:
    """Return what `print(tree)` shows: a line for each branch, with the answers and their rows.

    Args:
        tree: The tree to print. For a forest, pass one of its `trees`.
        max_depth: The depth to print to, or None for the whole tree. "auto" folds the lightest
            parts of a large tree and long lists of levels, with a count of what is hidden.
    """
    outcomes = Outcomes(tree)
    max_levels = _LEVELS if max_depth == "auto" else None
    lines: list[str] = []
    notes: list[str] = []
    pending = [(wording.heading(tree), "")]  # how each node's line starts, and those below it
    any_marked = False
    all_hidden = 0
    for shown in outline(tree.root, max_depth, _ROOM):
        line, indent = pending.pop()
        node = shown.node
        if not shown.children:
            line += f" → {outcomes.outcome(node.summary)}"
        if hidden := shown.hidden_leaves():
            line += f" … {wording.leaves(hidden)} hidden"
            all_hidden += hidden
        lines.append(line)
        if isinstance(node, Leaf) or not shown.children:
            continue
        name = label(node.feature)
        asked = printed_phrases(node, tree.schema, lambda own: own == own[:max_levels])
        texts = [phrase.marked(max_levels=max_levels) for phrase in asked]
        if isinstance(node.missing, Surrogates):
            mark = f"[{len(notes) + 1}]"
            route = surrogates(node.missing, tree.schema, len(node.children))
            notes.append(f"{mark} if {name} is missing: {route}")
            texts = [f"{text} {mark}" for text in texts]
        if tested := significance(node.summary):
            texts[shown.children[0].branch] += f" ({tested})"
        for child in reversed(shown.children):
            twig, stem = ("└─ ", "   ") if child is shown.children[-1] else ("├─ ", "│  ")
            pending.append((f"{indent}{twig}{name} {texts[child.branch]}", indent + stem))
            any_marked |= asked[child.branch].or_missing
    lines += notes + outcomes.definitions()
    if any_marked:
        lines.append(f"{TAKES_MISSING} also takes missing values")
    if all_hidden and max_depth == "auto":
        lines.append(
            f"… {all_hidden:,} leaves hidden in all; to_text(tree, max_depth=None) unfolds"
        )
    return "\n".join(lines)
