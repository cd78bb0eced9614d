"""How to grow one greedy tree, and the classic ways."""

from ftree.recipes.costs import with_costs
from ftree.recipes.learner import Learner, Needs
from ftree.recipes.presets import c45, cart, id3
from ftree.recipes.recipe import Recipe

__all__ = ["Learner", "Needs", "Recipe", "c45", "cart", "id3", "with_costs"]
