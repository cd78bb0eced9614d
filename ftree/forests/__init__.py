"""Many trees, each on a sample of the rows."""

from ftree.forests.bagging import out_of_bag
from ftree.forests.recipe import forest
from ftree.forests.weights import forest_weights

__all__ = ["forest", "forest_weights", "out_of_bag"]
