"""Published figures, and the trees that Weka and rpart grow on three small tables.

Weather is from Quinlan (1986, 1993), the watermelons from Zhou Zhihua (2016), iris from Fisher.
"""

import math

import numpy as np
import pytest
from sklearn.datasets import load_iris

import ftree
from ftree import criteria, datasets, prune, split
from ftree.criteria import gain_ratio, gini_gain, information_gain
from tests.oracle import shape

RPART = {"min_gain": 0, "missing": "surrogate"}
RPART_DEFAULT = ftree.cart(min_split=20, min_leaf=7, prune=prune.cost_complexity(0.01), **RPART)
RPART_FULL = ftree.cart(min_split=6, min_leaf=2, prune=prune.cost_complexity(0), **RPART)


def each(*levels):
    return tuple((level,) for level in levels)


def root_scores(data, target, *stages):
    scores = {}

    def record(c):
        scores.update(zip(c.feature, c.score, strict=True))
        return c.where(False)

    search = split.thresholds(information_gain), split.multiway()
    ftree.fit(data, target, ftree.Recipe(split.pipeline(*search, *stages, record)))
    return list(scores.values())


def figures(*values):
    return pytest.approx(values, abs=1e-6)


def numeric_weather():
    data, target = datasets.weather()
    data["temperature"] = [85, 80, 83, 70, 68, 65, 64, 72, 69, 75, 75, 72, 81, 71]
    data["humidity"] = [85, 90, 86, 96, 80, 70, 65, 95, 70, 80, 70, 90, 75, 91]
    data["windy"] = [str(windy).lower() for windy in data["windy"]]
    return data, target


def test_weather_gains():
    table = datasets.weather()
    gains = root_scores(*table, split.score(information_gain))
    assert gains == figures(0.246750, 0.029223, 0.151836, 0.048127)
    ratios = root_scores(*table, split.score(gain_ratio))
    assert ratios == figures(0.156428, 0.018773, 0.151836, 0.048849)
    after = criteria.gini([9 / 14, 5 / 14]) - root_scores(*table, split.score(gini_gain))
    assert after == figures(0.342857, 0.440476, 0.367347, 0.428571)
    gains = root_scores(*numeric_weather(), split.score(information_gain))
    assert gains[1:3] == figures(0.113401, 0.151836)


def test_weather_with_an_unknown_outlook():
    data, target = numeric_weather()
    data["outlook"][11] = None
    gain = split.score(information_gain)
    assert root_scores(data, target, gain)[:1] == figures(0.199041)
    assert root_scores(data, target, gain, split.per_split_information())[:1] == figures(0.110016)


def test_weather_trees():
    assert ftree.to_dict(ftree.fit(*datasets.weather(), ftree.id3()))["outlook"]["sunny"] == {
        "humidity": {"high": "no", "normal": "yes"}
    }
    assert shape(ftree.fit(*numeric_weather(), ftree.c45())) == (
        "outlook",
        each("overcast", "rainy", "sunny"),
        ("yes", 4),
        ("windy", each("false", "true"), ("yes", 3), ("no", 2)),
        ("humidity", 77.5, ("yes", 2), ("no", 3)),
    )
    assert shape(ftree.fit(*numeric_weather(), RPART_FULL))[:3] == (
        "outlook",
        (("overcast",), ("rainy", "sunny")),
        ("yes", 4),
    )
    below = ftree.fit(*numeric_weather(), RPART_FULL).root.children[1]
    assert shape(below) == ("humidity", 82.5, ("yes", 5), ("no", 5))


def test_watermelon_gains():
    table = datasets.watermelon()
    assert root_scores(*table, split.score(information_gain)) == figures(
        0.108125, 0.142675, 0.140781, 0.380592, 0.289159, 0.006046, 0.262439, 0.349294
    )
    assert root_scores(*table, split.score(gain_ratio)) == figures(
        0.068440, 0.101759, 0.105627, 0.263085, 0.186727, 0.006918, 0.333414, 0.399658
    )


TEXTURE, ROOTS = each("模糊", "清晰", "稍糊"), each("硬挺", "稍蜷", "蜷缩")
COLOUR, TOUCH = each("乌黑", "浅白", "青绿"), each("硬滑", "软粘")
NUMBERS = ["密度", "含糖率"]


def test_watermelon_trees():
    data, target = datasets.watermelon()
    density = "密度", 0.3815, ("否", 2), ("是", 7)
    touch = "触感", TOUCH, ("否", 4), ("是", 1)
    expected = {
        ftree.id3(): ("纹理", TEXTURE, ("否", 3), density, touch),
        ftree.c45(): ("纹理", TEXTURE, ("否", 3), density, ("否", 5)),
        RPART_FULL: ("纹理", (("模糊", "稍糊"), ("清晰",)), ("否", 8), density),
    }
    assert {recipe: shape(ftree.fit(data, target, recipe)) for recipe in expected} == expected

    colour = "色泽", COLOUR, ("触感", TOUCH, ("是", 1), ("否", 1)), ("是", 0), ("是", 1)
    roots = "根蒂", ROOTS, ("否", 1), colour, ("是", 5)
    nominal = ftree.fit(data, target, ftree.id3(), ignore=NUMBERS)
    assert shape(nominal) == ("纹理", TEXTURE, ("否", 3), roots, touch)

    sweet = "含糖率", 0.2045, ("密度", 0.56, ("是", 1), ("否", 2)), ("是", 7)
    numeric = ftree.fit({name: data[name] for name in NUMBERS}, data[target], ftree.id3())
    assert shape(numeric) == ("含糖率", 0.126, ("否", 5), ("密度", 0.3815, ("否", 2), sweet))


def test_watermelons_with_missing_values():
    data, target = datasets.watermelon()
    gaps = [1, 5, 13], [9, 17], [3, 12], [8, 10], [6, 15], [2, 11]
    for name, rows in zip(data, gaps, strict=False):
        data[name] = [None if i in rows else cell for i, cell in enumerate(data[name], 1)]
    data = {name: cells for name, cells in data.items() if name not in NUMBERS}
    assert root_scores(data, target, split.score(information_gain)) == figures(
        0.251966, 0.171178, 0.144803, 0.423560, 0.288825, 0.005713
    )
    colour = "色泽", COLOUR, ("触感", TOUCH, ("是", 0.467), ("否", 1)), ("是", 0), ("是", 1)
    navel = "脐部", each("凹陷", "平坦", "稍凹"), ("否", 1), ("是", 0), ("是", 1.333)
    assert shape(ftree.fit(data, target, ftree.id3())) == (
        "纹理",
        TEXTURE,
        ("色泽", COLOUR, ("是", 0.2), ("否", 3), ("否", 0.2)),
        ("根蒂", ROOTS, ("否", 0.467), colour, ("是", 5)),
        ("敲声", each("沉闷", "浊响", "清脆"), ("否", 3), navel, ("否", 0.333)),
    )


def test_iris_trees():
    x, y = load_iris(return_X_y=True)
    middle = "x2", 4.95, (1, 48), ("x3", 1.55, (2, 3), (1, 3))
    expected = {
        ftree.c45(): ("x3", 0.8, (0, 50), ("x3", 1.75, middle, (2, 46))),
        RPART_DEFAULT: ("x2", 2.45, (0, 50), ("x3", 1.75, (1, 54), (2, 46))),
        RPART_FULL: ("x2", 2.45, (0, 50), ("x3", 1.75, middle, (2, 46))),
    }
    assert {recipe: shape(ftree.fit(x, y, recipe)) for recipe in expected} == expected


def test_iris_entropies_in_nats():
    x, y = load_iris(return_X_y=True)
    root = ftree.fit(x[:, 2:], y, ftree.id3(max_depth=2)).root
    assert shape(root) == ("x0", 2.45, (0, 50), ("x1", 1.75, (1, 54), (2, 46)))
    expected = {
        root: (0.46209812037329684, 0, 0.6931471805599453),
        root.right: (0.2147644654371359, 0.30849545083110386, 0.10473243910508653),
    }
    for node, entropies in expected.items():
        counts = np.array([child.summary.counts for child in node.children])
        found = criteria.entropy(counts / counts.sum(1, keepdims=True), base=math.e)
        assert (np.average(found, weights=counts.sum(1)), *found) == pytest.approx(entropies)


def test_fish():
    data, target = datasets.fish()
    tree = ftree.fit(data, target, ftree.id3(), nominal=["no surfacing", "flippers"])
    assert ftree.to_dict(tree) == {"no surfacing": {0: "no", 1: {"flippers": {0: "no", 1: "yes"}}}}
    assert ftree.predict_one(tree, {"no surfacing": 2, "flippers": 1}, unseen="abstain") is None
