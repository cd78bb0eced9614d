"""Trees as immutable values."""

from ftree.tree.answers import Answer, Classes, Number, ObjectiveRecord, SummaryArrays, Values
from ftree.tree.details import Details
from ftree.tree.flat import FlatTree, flatten
from ftree.tree.forest import Forest, Model, combination_of, mean_of, trees_of
from ftree.tree.linear import Linear, Terms, Tested, columns_of, feature_of
from ftree.tree.model import Tree
from ftree.tree.nodes import (
    Leaf,
    Node,
    NominalSplit,
    Path,
    Split,
    Summary,
    ThresholdSplit,
    link,
    preorder,
    split_on,
    with_children,
    with_summary,
)
from ftree.tree.paths import fold, node_at, walk
from ftree.tree.questions import Cut, Grouping, Groups, Question
from ftree.tree.routes import MissingRoute, NominalSurrogate, Surrogates, ThresholdSurrogate
from ftree.tree.schema import Feature, Label, Schema

__all__ = [
    "Answer",
    "Classes",
    "Cut",
    "Details",
    "Feature",
    "FlatTree",
    "Forest",
    "Grouping",
    "Groups",
    "Label",
    "Leaf",
    "Linear",
    "MissingRoute",
    "Model",
    "Node",
    "NominalSplit",
    "NominalSurrogate",
    "Number",
    "ObjectiveRecord",
    "Path",
    "Question",
    "Schema",
    "Split",
    "Summary",
    "SummaryArrays",
    "Surrogates",
    "Terms",
    "Tested",
    "ThresholdSplit",
    "ThresholdSurrogate",
    "Tree",
    "Values",
    "columns_of",
    "combination_of",
    "feature_of",
    "flatten",
    "fold",
    "link",
    "mean_of",
    "node_at",
    "preorder",
    "split_on",
    "trees_of",
    "walk",
    "with_children",
    "with_summary",
]
