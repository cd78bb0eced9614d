"""What a node predicts, and what being wrong costs."""

from ftree.objectives.contract import Objective
from ftree.objectives.quantile import quantiles
from ftree.objectives.usual import probabilities

__all__ = ["Objective", "probabilities", "quantiles"]
