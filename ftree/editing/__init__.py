"""Edits. Each returns a new tree that shares every subtree it left alone."""

from ftree.editing.grafting import collapse_at, replace_at
from ftree.editing.refitting import refit, regrow

__all__ = ["collapse_at", "refit", "regrow", "replace_at"]
