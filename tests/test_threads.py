import pytest

import ftree
from ftree import threads

X, Y = [[0.5], [1.5]], ["a", "b"]


@pytest.mark.parametrize(("n_jobs", "count"), [(None, 8), (3, 3), (-1, 8), (-2, 7), (-20, 1)])
def test_negative_n_jobs_count_back_from_every_core(n_jobs, count, monkeypatch):
    monkeypatch.setattr(threads, "_cores", lambda: 8)
    with threads.limit(n_jobs):
        assert threads.allowed() == count
    tree = ftree.fit(X, Y, ftree.cart(), n_jobs=n_jobs)
    assert ftree.predict(tree, X, n_jobs=n_jobs).tolist() == Y


@pytest.mark.parametrize("n_jobs", [0, 1.5, True, "2"])
def test_n_jobs_must_make_sense(n_jobs):
    with pytest.raises((TypeError, ValueError), match="n_jobs"):
        ftree.fit(X, Y, n_jobs=n_jobs)
