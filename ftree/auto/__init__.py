"""The default: one small tree that imitates a committee of forests."""

from ftree.auto.recipe import default

__all__ = ["default"]
