"""What `fit --why` prints."""

from ftree.cli.terminal import note
from ftree.data import Table
from ftree.data.evidence import FEW_ROWS
from ftree.lab.replay import Replay, greedy_source
from ftree.recipes.learner import Learner
from ftree.tree import Model

_MOST_LINES = 300


def of_every_node(recipe: Learner[Model], table: Table, in_full: bool) -> str:
    """Return the working of a recipe's tree, from the root down as far as there is room."""
    if (source := greedy_source(recipe, table)) is None:
        raise ValueError(
            "--why explains one tree that was grown split by split: pass --recipe id3, c45 or "
            "cart, and no --trees. The default grows such a tree only for classes in under "
            f"{FEW_ROWS} rows"
        )
    if source.recipe is not recipe:
        rescaled = "" if (source.table.weight == 1).all() else ", on weights with a mean of 1"
        note(f"with under {FEW_ROWS} rows, the default grows C4.5's tree{rescaled}")
    replay = Replay(source)
    paths = replay.paths()
    lines: list[str] = []
    formulas: dict[str, None] = {}
    for done, path in enumerate(paths):
        account = replay.account(path)
        working = account.working()
        block = ["", *account.verdict.split("\n"), *working.table.splitlines()]
        if not in_full and len(lines) + len(block) > _MOST_LINES:
            lines += [] if lines else block[:_MOST_LINES]
            lines += ["", f"… nodes still to explain: {len(paths) - done:,}; --all prints them"]
            break
        lines += block
        formulas |= dict.fromkeys(working.formulas)
    return "\n".join([*lines, "", *formulas]).rstrip() + "\n"
