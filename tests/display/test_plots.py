"""The plots on the leaves, read back from the picture through their own axes."""

import re

import attrs
import numpy as np
import pytest

import ftree
from ftree import objectives
from ftree.tree import flatten
from ftree.tree.model import with_root
from tests.display.test_svg import SVG, check_layout, corners, drawn, of_class, texts

RNG = np.random.default_rng(0)
X = np.arange(640) // 40
DATA = {"x": X, "flag": RNG.integers(2, size=640), "years": RNG.uniform(1, 2, 640)}
Y = RNG.poisson(20 + 5 * X * (1 + DATA["flag"]))
KINDS = {
    "survival": objectives.survival("flag"),
    "effect": objectives.effect("flag"),
    "rate": objectives.poisson("years"),
    "quantiles": objectives.quantiles([0.1, 0.5, 0.9]),
}
WARDS = {"x": [0, 0, 0, 0, 1, 1, 1, 1], "flag": [1, 0, 1, 0, 1, 1, 0, 1]}
DAYS = np.array([10, 15, 20, 25, 30, 60, 80, 100])


def fit(kind, leaves, scale=1):
    recipe = ftree.cart(objective=KINDS[kind], max_leaves=leaves, min_leaf=10)
    return ftree.fit(DATA, Y * scale, recipe, task="regression")


def wards(times=DAYS):
    recipe = ftree.cart(objective=KINDS["survival"], min_leaf=1)
    return ftree.fit(WARDS, times, recipe, task="regression")


def plotted(picture):
    return [node for node in of_class(picture, "node") if node.find(f"{SVG}path") is not None]


def reader(node):
    """Return a function from places to values, by the first row of numbers below a plot."""
    numbers = [t for t in node.iter(SVG + "text") if t.get("font-size") == "11"]
    numbers = [t for t in numbers if t.get("text-anchor") == "middle"]
    ticks = [t for t in numbers if t.get("y") == numbers[0].get("y")]
    places, values = [float(t.get("x")) for t in ticks], [float(t.text) for t in ticks]
    return np.poly1d(np.polyfit(places, values, 1))


def across(node, name):
    (path,) = of_class(node, name)
    return reader(node)([float(x) for x in re.findall(r"[MLH]([\d.]+)", path.get("d"))])


@pytest.mark.parametrize(("leaves", "scale"), [(1, 1), (3, 10**7), (16, 1)])
@pytest.mark.parametrize("kind", KINDS)
def test_every_leaf_has_a_plot_on_the_same_axis_and_nothing_is_cramped(kind, leaves, scale):
    tree = fit(kind, leaves, scale)
    check_layout(picture := drawn(tree, max_depth=None))
    panels = [corners(node.findall(f"{SVG}rect")[1]) for node in plotted(picture)]
    assert len(panels) == tree.n_leaves
    assert len({(left, right) for left, _, right, _ in panels}) == 1


@pytest.mark.parametrize("kind", ["effect", "rate"])
def test_the_intervals_that_are_drawn_and_printed_are_those_predicted(kind):
    tree = fit(kind, 2)
    expected = ftree.predict_interval(tree, {"x": [0, 15]})
    for node, bounds in zip(plotted(drawn(tree)), expected, strict=True):
        np.testing.assert_allclose(across(node, "interval")[:2], bounds, atol=0.1)
        assert "95% CI {:.4g} to {:.4g}".format(*bounds) in str(tree)
        if kind == "effect":
            assert across(node, "zero") == pytest.approx(0, abs=0.1)
    assert not re.search("freedom|standard error|held-out", str(tree) + ftree.to_svg(tree))


@pytest.mark.parametrize("kind", ["effect", "rate"])
def test_intervals_from_held_out_rows_say_so(kind):
    tree = ftree.fit(DATA, Y, ftree.default(objective=KINDS[kind]), task="regression")
    assert "held-out" in ftree.to_svg(tree)


def test_a_band_spans_its_quantiles():
    tree = fit("quantiles", 2)
    for node, leaf in zip(plotted(drawn(tree)), tree.root.children, strict=True):
        left, _, right, _ = corners(*of_class(node, "band"))
        np.testing.assert_allclose(reader(node)([left, right]), leaf.summary.value[::2], atol=0.2)


def test_a_curve_is_solid_and_has_a_band_only_as_far_as_its_rows_were_followed():
    brief, whole = plotted(drawn(wards()))
    assert across(brief, "censored") == pytest.approx([15, 25], abs=0.3)
    for name in "curve", "band":
        assert across(brief, name).max() == pytest.approx(25, abs=0.3)
    assert across(brief, "extrapolated")[[0, -1]] == pytest.approx([25, 100], abs=0.3)
    assert not of_class(whole, "extrapolated")
    assert "at risk 4 2 0 0 0 0" in " ".join(texts(brief))
    assert "at risk 4 4 3 3 2 1" in " ".join(texts(whole))


@pytest.mark.parametrize("show", [str, ftree.to_svg, ftree.to_html, ftree.to_dot])
def test_a_survival_tree_says_what_its_number_is(show):
    assert "restricted mean: the mean time survived up to 100" in show(wards())


def test_durations_are_shown_in_days_and_not_in_seconds():
    tree = wards(DAYS.astype("m8[D]"))
    assert "median 60 days" in str(tree)
    assert "up to 100 days" in str(tree)
    assert "days 0 20 40 60 80 100 at risk 4 2 0" in " ".join(texts(drawn(tree)))


def test_a_tree_that_kept_only_its_curves_claims_no_more():
    flat = flatten(tree := wards())
    bare = [
        attrs.evolve(node.summary, details={"times": [10], "survival": [0.5]})
        for node in flat.nodes
    ]
    check_layout(picture := drawn(with_root(tree, flat.with_summaries(bare))))
    assert len(of_class(picture, "curve")) == len(of_class(picture, "extrapolated")) == 2
    assert not re.search("at risk|Bands|censored|follow-up", " ".join(texts(picture)))
