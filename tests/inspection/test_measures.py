"""The measures of probabilities that `evaluate` reports, against scikit-learn's."""

import numpy as np
import pytest
from sklearn import metrics

import ftree


@pytest.mark.parametrize("classes", [2, 4])
def test_they_equal_scikit_learns_for_a_tree_and_for_a_constant(classes):
    rng = np.random.default_rng(classes)
    x, weight = rng.normal(size=(600, 2)), rng.random(300) + 1
    y = np.array([*"abcd"])[(x[:, 0] + rng.normal(size=600)).argsort().argsort() * classes // 600]
    tree = ftree.fit(x[:300], y[:300], ftree.cart(max_depth=4))
    x, y = x[300:], y[300:]
    scores, truth = ftree.evaluate(tree, x, y, weights=weight), y[:, None] == tree.classes
    usual = np.average(truth, 0, weight)[None].repeat(300, 0)
    for ours, p in (scores, ftree.predict_proba(tree, x)), (scores.constant, usual):
        labels, weighted = np.array(tree.classes)[p.argmax(1)], {"sample_weight": weight}
        assert ours.auc == pytest.approx(metrics.roc_auc_score(truth, p, **weighted))
        assert ours.log_loss == pytest.approx(metrics.log_loss(y, p, **weighted))
        assert ours.brier == pytest.approx(np.average(((p - truth) ** 2).sum(1), weights=weight))
        precision, recall, *_ = metrics.precision_recall_fscore_support(
            y, labels, zero_division=0, **weighted
        )
        assert list(ours.recall.values()) == pytest.approx(recall)
        assert [share or 0 for share in ours.precision.values()] == pytest.approx(precision)


def test_what_is_undefined_is_none():
    tree = ftree.fit({"x": [1, 2, 3, 4]}, [*"aabb"], ftree.cart())
    scores = ftree.evaluate(tree, {"x": [1, 2]}, ["a", "a"])
    assert scores.auc is scores.recall["b"] is scores.precision["b"] is None
