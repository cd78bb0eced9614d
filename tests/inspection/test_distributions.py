import re
from xml.etree import ElementTree

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ftree
from ftree.display.palette import HUES, OTHER
from ftree.lab.strategies import trees
from tests.handmade import WEATHER, bushy, chain, every_feature, stump, wide


def charts(*arguments, **options):
    page = ftree.to_html(*arguments, **options)
    return list(map(ElementTree.fromstring, re.findall(r'<svg class="chart".*?</svg>', page)))


def bars(chart):
    """Return the rows of each bar, by its name."""
    titles = (title.text.rpartition(": ") for title in chart.iter("title"))
    return {name: float(rows.split()[0].replace(",", "")) for name, _, rows in titles}


def on_each_side(chart):
    """Count a histogram's rows that are drawn to the left and to the right of the line."""
    line = float(re.match(r"M(\S+)", chart.find("path[@class='cut']").get("d"))[1])
    sides = [0, 0]
    for bar in chart.iter("g"):
        sides[float(bar.find("rect").get("x")) > line] += sum(bars(bar).values())
    return sides


def caption(chart):
    return chart.findall("text")[-1].text


NUMBERS = st.floats(allow_nan=False) | st.integers(-5, 5).map(float)


@given(st.lists(NUMBERS, min_size=1, max_size=30), st.floats(-1e299, 1e299) | st.integers(-5, 5))
@pytest.mark.parametrize("kind", ["number", "date"])
def test_the_line_parts_the_rows_as_the_split_does(kind, values, threshold):
    if kind == "date":
        values, threshold = np.clip(values, -4e9, 4e9) // 1, np.clip(threshold, -4e9, 4e9)
    x = np.array(values, np.int64).astype("M8[s]") if kind == "date" else values
    (chart,) = charts(stump(threshold, kind=kind), {"x": x})
    left = sum(value <= threshold for value in values)
    assert on_each_side(chart) == [left, len(values) - left]
    assert len(chart.findall("g")) <= 31


@pytest.mark.parametrize("missing", ["best_side", "fractional", "surrogate"])
def test_each_chart_holds_the_rows_that_reach_its_split(missing):
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(200, 3)), rng.integers(1, 4, 200)
    y, x[rng.random(x.shape) < 0.1] = x.sum(1), np.nan
    tree = ftree.fit(x, y, attrs.evolve(ftree.cart(max_depth=3), missing=missing), weights=weights)
    splits = [node for _, node in ftree.walk(tree) if node.children]
    for node, chart in zip(splits, charts(tree, x, y, weights=weights), strict=True):
        rows, *absent = map(float, re.findall(r"[\d.]+", caption(chart)))
        assert rows == pytest.approx(node.summary.weight, rel=0.01)
        assert sum(bars(chart).values()) + sum(absent) == pytest.approx(rows, rel=0.01)


def test_an_outlier_joins_the_last_bar_and_no_value_is_on_the_page():
    x = np.append(np.random.default_rng(0).normal(size=999), 987654.321)
    (chart,) = charts(stump(0.1), {"x": x})
    assert len(bars(chart)) > 15
    assert list(bars(chart))[-1].startswith("> ")
    page = ftree.to_html(stump(0.1), {"x": x})
    assert "987" not in page
    assert not any(f"{value:.4f}"[:-1] in page for value in x)
    assert len(ftree.to_html(stump(0.1), {"x": np.tile(x, 50)})) < 1.05 * len(page)


def test_bars_are_coloured_by_class_if_the_target_is_there():
    def colours(data):
        return [rect.get("fill") for rect in charts(stump(5), data)[0].iter("rect")]

    assert colours({"x": [1, 9, 20], "y": ["b", "a", "new"]}) == [HUES[1], HUES[0], OTHER]
    assert not set(colours({"x": [1, 9]})) & set(HUES)


def test_levels_are_grouped_by_branch_with_the_commonest_first():
    data = {"sky": ["haze", "sun", "sun", "rain", None], "wind": [None] * 5}
    by_sky, by_wind = charts(WEATHER, data)
    assert list(bars(by_sky).items()) == [("rain", 1), ("sun", 2), ("haze", 1)]
    assert [part.tag for part in by_sky] == ["g", "path", "g", "g", "text"]
    assert caption(by_sky) == "data: 5 rows, 1 missing"
    assert not bars(by_wind)


def test_levels_beyond_the_room_share_a_bar():
    (chart,) = charts(wide(50), {"town": [f"t{i}" for i in range(50)] + ["t49"]})
    assert bars(chart)["t49"] == 2
    assert bars(chart)["42 more"] == 42


def test_every_kind_of_split_gets_a_chart_even_with_no_rows_or_only_levels_in_no_group():
    data = {
        "色泽": ["", "青绿"],
        "size": [0.1, 0.2],
        "picked": ["2024-01-01"] * 2,
        "ripe": [True] * 2,
    }
    assert len(charts(every_feature(), data)) == 4
    assert bars(charts(WEATHER, {"sky": ["fog"], "wind": [1]})[0]) == {"fog": 1}
    assert caption(charts(WEATHER, {"sky": ["rain"], "wind": [1]})[1]) == "data: 0 rows"


@given(trees(linear=True))
def test_a_page_has_a_card_for_every_node_and_closes_every_element(tree):
    main = re.search("<main>.*</main>", ftree.to_html(tree), re.DOTALL)[0]
    nodes = ElementTree.fromstring(main.replace("<details open>", "<details>"))
    assert len(nodes.findall(".//div[@class='node']")) == len(list(ftree.walk(tree)))


def test_a_huge_tree_is_folded_unless_all_is_asked_for():
    assert "leaves hidden" in ftree.to_html(bushy(2100))
    assert "leaves hidden" not in ftree.to_html(bushy(2100), max_depth=None)
    with pytest.raises(ValueError, match=r"depth of 200.* goes to 300; lower max_depth"):
        ftree.to_html(chain(300), max_depth=None)


def test_mistakes_are_refused_by_name():
    with pytest.raises(TypeError, match="got a Forest"):
        ftree.to_html(ftree.Forest([WEATHER]))
    with pytest.raises(TypeError, match="rows of data, which is missing"):
        ftree.to_html(WEATHER, target="y")
    with pytest.raises((KeyError, ValueError), match="wind"):
        ftree.to_html(WEATHER, {"sky": ["sun"]})


@given(st.lists(st.integers(0, 9999), min_size=2, unique=True), st.sampled_from([1, 7, 1000]))
def test_a_histograms_axis_stays_within_the_values(numbers, divisor):
    values = np.sort(numbers) / divisor
    (chart,) = charts(stump(values[:2].mean()), {"x": values})
    for end in chart.findall("text")[:2]:
        assert values[0] <= float(end.text.lstrip("≤> ")) <= values[-1]
