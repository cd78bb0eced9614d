"""Reading a fitted tree: how well it does, why it answers so, and how it differs from another."""

from ftree.inspection.attribution import shap_base, shap_values
from ftree.inspection.dependence import partial_dependence
from ftree.inspection.difference import Change, diff
from ftree.inspection.distributions import to_html
from ftree.inspection.evaluation import evaluate
from ftree.inspection.explanation import Explanation, Step, explain
from ftree.inspection.importance import importances
from ftree.inspection.paths import decision_path
from ftree.inspection.scores import ClassificationScores, RegressionScores, Scores

__all__ = [
    "Change",
    "ClassificationScores",
    "Explanation",
    "RegressionScores",
    "Scores",
    "Step",
    "decision_path",
    "diff",
    "evaluate",
    "explain",
    "importances",
    "partial_dependence",
    "shap_base",
    "shap_values",
    "to_html",
]
