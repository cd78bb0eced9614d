"""Many trees, each on a sample of the rows."""

from ftree.forests.bagging import out_of_bag
from ftree.forests.recipe import forest

__all__ = ["forest", "out_of_bag"]
