"""A forest that pools answers alike once it is exported."""

import numpy as np
import pytest

import ftree
from ftree import objectives
from tests.export import engines

AIMS = {
    "quantiles": objectives.quantiles([0.1, 0.5, 0.9]),
    "survival": objectives.survival("flag", horizon=15),
    "rates": objectives.poisson("years"),
    "effects": objectives.effect("flag", 0.5),
}


def rows(count, seed):
    rng = np.random.default_rng(seed)
    a, flag = rng.uniform(size=count), rng.integers(2, size=count)
    data = {
        "a": [None if i % 7 == 0 else own for i, own in enumerate(a.tolist())],
        "b": (a + rng.normal(0, 0.3, count)).tolist(),
        "town": rng.choice(["x", "y", "z"], count).tolist(),
    }
    side = {"flag": flag, "years": rng.uniform(1, 2, count)}
    return data, side, rng.poisson(1 + 8 * a * (1 + flag))


@pytest.mark.parametrize("missing", [None, "fractional", "surrogate"])
@pytest.mark.parametrize("aim", AIMS)
def test_the_exports_equal_predict(aim, missing):
    data, side, y = rows(250, 0)
    objective = AIMS[aim]
    recipe = ftree.forest(objective=objective, trees=12)
    if missing:
        recipe = ftree.forest(ftree.cart(objective=objective, max_depth=3, missing=missing), 4)
    data |= {name: side[name] for name in objective.reads}
    forest = ftree.fit(data, y, recipe, weights=np.linspace(1, 2, 250))
    new = rows(50, 1)[0]
    assert forest.pool
    assert missing or np.ptp(ftree.predict(forest, new), axis=0).all()
    engines.check(engines.in_python, forest, new)
    one_way = ftree.route_missing_one_way(forest)
    assert one_way.pool == forest.pool
    if aim in ("rates", "effects"):
        engines.check(engines.in_onnx, one_way, new)
    else:
        with pytest.raises(ValueError, match=r"pools its rows.*use to_python"):
            ftree.to_onnx(one_way)
