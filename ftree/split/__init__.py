"""Splitting as a pipeline of stages, each a function from `Candidates` to `Candidates`."""

from ftree.split.candidates import Candidates, Stage
from ftree.split.choice import (
    above_average,
    best,
    min_score,
    per_split_information,
    score,
    subset_penalty,
    threshold_penalty,
)
from ftree.split.combining import combinations, discriminants, random_projections
from ftree.split.limits import max_depth, min_cut_share, min_impurity, min_leaf, min_split
from ftree.split.looking_ahead import lookahead
from ftree.split.narrowing import (
    equal_width_cuts,
    force_column,
    quantile_cuts,
    random_cuts,
    sample_columns,
)
from ftree.split.pipelines import pipeline
from ftree.split.proposing import multiway, one_against_rest, subsets, thresholds
from ftree.split.significance import association, max_p_value, mdl_stop, most_significant

__all__ = [
    "Candidates",
    "Stage",
    "above_average",
    "association",
    "best",
    "combinations",
    "discriminants",
    "equal_width_cuts",
    "force_column",
    "lookahead",
    "max_depth",
    "max_p_value",
    "mdl_stop",
    "min_cut_share",
    "min_impurity",
    "min_leaf",
    "min_score",
    "min_split",
    "most_significant",
    "multiway",
    "one_against_rest",
    "per_split_information",
    "pipeline",
    "quantile_cuts",
    "random_cuts",
    "random_projections",
    "sample_columns",
    "score",
    "subset_penalty",
    "subsets",
    "threshold_penalty",
    "thresholds",
]
