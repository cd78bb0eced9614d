"""The wording that messages about data share."""

import sys
import warnings
from collections.abc import Collection, Sequence
from types import FrameType

_MOST_TO_SEARCH = 500  # spellings; among more, a near one is slow to find and may be chance


def warn(message: str) -> None:
    """Warn at the nearest line outside this package, however deep the call."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "ftree":
        level, frame = level + 1, frame.f_back
    warnings.warn(message, UserWarning, stacklevel=level)


def quote(value: object) -> str:
    """Return a value's repr, which escapes control characters, cut to a readable length."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:50]}...{text[-5:]}"


def listing(values: Sequence[object], limit: int = 8) -> str:
    """Return the first few values, and a count of the rest."""
    shown = ", ".join(map(quote, values[:limit]))
    return shown if len(values) <= limit else f"{shown} and {len(values) - limit:,} more"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def suggestion(value: object, known: Collection[object]) -> str:
    """Return " (did you mean ...?)" if one of `known` is spelled nearly like `value`."""
    if len(known) > _MOST_TO_SEARCH:
        return ""
    from difflib import get_close_matches

    spellings = {str(other).strip().casefold()[:100]: other for other in known}
    near = get_close_matches(str(value).strip().casefold()[:100], spellings, n=1)
    return f" (did you mean {quote(spellings[near[0]])}?)" if near else ""
