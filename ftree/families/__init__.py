"""Conditional inference trees, and trees of survival, rates, lines, quantiles and effects."""

from ftree.families.causal import causal_tree
from ftree.families.conditional import ctree
from ftree.families.curves_and_intervals import predict_interval, predict_survival
from ftree.families.effects import effect
from ftree.families.lines import linear
from ftree.families.quantile import quantiles
from ftree.families.rates import poisson
from ftree.families.survival_times import survival

__all__ = [
    "causal_tree",
    "ctree",
    "effect",
    "linear",
    "poisson",
    "predict_interval",
    "predict_survival",
    "quantiles",
    "survival",
]
