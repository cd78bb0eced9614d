"""Scoring and choosing among proposals."""

import numpy as np
import pytest

import ftree
from ftree import criteria, split


def test_the_subset_penalty_charges_for_the_ways_to_group_levels():
    seen = {}

    def record(c):
        seen.update(zip(c.feature, c.score, strict=True))
        return c.where(False)

    data = {"two": list("aabb" * 4), "four": list("abcd" * 4), "sixteen": list("abcdefghijklmnop")}
    stages = split.subsets(criteria.information_gain), split.subset_penalty(2), record
    ftree.fit(data, list("yynn" * 4), ftree.Recipe(split.pipeline(*stages)))
    assert seen == pytest.approx({"two": 1, "four": 1 - 2 * np.log2(7) / 16})
