"""Reading a fitted tree: how well it does, why it answers so, and how it differs from another."""

from ftree.inspection.difference import Change, diff
from ftree.inspection.evaluation import ClassificationScores, RegressionScores, Scores, evaluate
from ftree.inspection.explanation import Explanation, Step, explain
from ftree.inspection.importance import importances

__all__ = [
    "Change",
    "ClassificationScores",
    "Explanation",
    "RegressionScores",
    "Scores",
    "Step",
    "diff",
    "evaluate",
    "explain",
    "importances",
]
