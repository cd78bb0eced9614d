"""Rows of text as a table. The first row is the header, and the first column holds names."""

import re
import unicodedata
from collections.abc import Sequence
from typing import TypeAlias

from ftree.display.latex import latex_text
from ftree.display.wording import printable

Cells: TypeAlias = Sequence[Sequence[str]]

_MARKDOWN = re.compile(r"[\\`*|<>\[\]&~$]|(?<![^\W_])_|_(?![^\W_])")  # snake_case is safe as it is


class Bold(str):
    """A cell to emphasise."""


def plain(rows: Cells, numbers: range) -> str:
    """Return aligned columns, those at the positions `numbers` to the right."""
    return "\n".join("  ".join(row).rstrip() for row in _aligned(rows, numbers))


def markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))


def markdown(rows: Cells) -> str:
    cells = [[f"**{c}**" if isinstance(c, Bold) else markdown_text(c) for c in row] for row in rows]
    header, *body = _aligned(cells, range(1, len(cells[0])))
    rule = ["-" * max(_width(cell) - 1, 1) + (":" if i else "-") for i, cell in enumerate(header)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))


def latex(rows: Cells, rule_after: int = 0) -> str:
    lines = [rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}", r"\hline"]
    for i, row in enumerate(rows):
        cells = (rf"\textbf{{{c}}}" if isinstance(c, Bold) else latex_text(c) for c in row)
        lines.append(" & ".join(cells) + r" \\")
        if i in (0, rule_after, len(rows) - 1):
            lines.append(r"\hline")
    return "\n".join([*lines, r"\end{tabular}"])


def _aligned(rows: Cells, numbers: range) -> list[list[str]]:
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def pad(i: int, cell: str) -> str:
        gap = " " * (widths[i] - _width(cell))
        return gap + cell if i in numbers else cell + gap

    return [[pad(i, cell) for i, cell in enumerate(row)] for row in rows]


def _width(text: str) -> int:
    """Count a terminal's cells: two for a Chinese character, and none for an accent."""
    spacing = (c for c in text if not unicodedata.combining(c))
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in spacing)
