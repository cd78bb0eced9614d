"""Which versions of a peer can serve as the right answer."""

import pytest


def skip_unless_sklearn_is_exact(criterion, *, weighted, gaps):
    """Skip where an older scikit-learn may miss the best split, or refuses the input."""
    if weighted and gaps:
        pytest.importorskip("sklearn", minversion="1.9")
    if weighted and criterion == "absolute_error":
        pytest.importorskip("sklearn", minversion="1.8")
