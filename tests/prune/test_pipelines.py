import pickle

import pytest
from sklearn.datasets import load_wine

import ftree
from ftree import prune

X, Y = load_wine(return_X_y=True)


def test_a_pipeline_is_its_pruners_in_turn_each_with_the_training_rows():
    pruners = prune.cross_validated(), prune.error_based(), prune.shrink(5)
    tree, rows = ftree.fit(X, Y, ftree.cart()), ftree.training(X, Y, ftree.cart())
    for pruner in pruners:
        tree = pruner(tree, rows)
    joined = prune.pipeline(*pruners)
    assert ftree.fit(X, Y, ftree.cart(prune=joined)) == tree
    assert pickle.loads(pickle.dumps(joined)) == joined


def test_what_is_no_pruner_is_named():
    with pytest.raises(TypeError, match=r"call it, as collapse\("):
        prune.pipeline(prune.collapse)
    with pytest.raises(TypeError, match="<lambda> must return a Tree"):
        ftree.fit(X, Y, ftree.cart(prune=prune.pipeline(lambda tree, rows: tree.root)))
