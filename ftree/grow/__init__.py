"""Growing trees, a depth at a time."""

from ftree.grow.frontier import root_frontier, roots
from ftree.grow.loop import grow

__all__ = ["grow", "root_frontier", "roots"]
