"""The one way that greedy trees are grown: a pipeline applied to each depth in turn."""

from ftree.grow.descent import descend
from ftree.grow.loop import Observer, grow, root_frontier

__all__ = ["Observer", "descend", "grow", "root_frontier"]
