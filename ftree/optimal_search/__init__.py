"""The exact search for the best tree of a given depth."""

from ftree.optimal_search.recipe import optimal

__all__ = ["optimal"]
