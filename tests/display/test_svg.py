import re
import shutil
import subprocess
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings

import ftree
from ftree.datasets import weather
from ftree.display.cards import ems
from ftree.display.palette import OTHER, ramp
from ftree.lab.strategies import trees
from tests.handmade import branch, bushy, chain, cut, every_feature, leaf, stump, tree_of, wide

SVG = "{http://www.w3.org/2000/svg}"
needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")


def drawn(tree, **options):
    return ElementTree.fromstring(ftree.to_svg(tree, **options))


def texts(picture, tag="text"):
    return [element.text for element in picture.iter(SVG + tag)]


def of_class(picture, name):
    return [element for element in picture.iter() if element.get("class") == name]


def corners(rect):
    x, y, width, height = (float(rect.get(name)) for name in ("x", "y", "width", "height"))
    return x, y, x + width, y + height


def check_layout(picture):
    boxes = [corners(r) for name in ("card", "label", "legend") for r in of_class(picture, name)]
    for a, b in combinations(boxes, 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]
    x, y, width, height = map(float, picture.get("viewBox").split())
    assert all(x < b[0] and b[2] < x + width and y < b[1] and b[3] < y + height for b in boxes)
    for text in picture.iter(SVG + "text"):
        size, middle = float(text.get("font-size")), float(text.get("y"))
        length = size * ems(text.text)
        start = float(text.get("x")) - length * {"middle": 0.5, "end": 1}.get(
            text.get("text-anchor"), 0
        )
        assert any(b[0] < start < b[2] - length and b[1] + size < middle < b[3] for b in boxes)


def by_graphviz(tree):
    dot = ftree.to_dot(tree).encode()
    ran = subprocess.run(["dot", "-Tsvg"], input=dot, capture_output=True, check=True)
    return ElementTree.fromstring(ran.stdout)


@given(trees(splits=(0, 16)))
def test_no_boxes_or_labels_overlap_and_all_text_is_inside_one(tree):
    check_layout(drawn(tree))


@pytest.mark.parametrize("tree", [chain(5000), bushy(500), wide(500)], ids=range(3))
def test_a_large_tree_folds_and_counts_what_it_hides(tree):
    check_layout(picture := drawn(tree))
    hidden = [re.fullmatch(r"(\S+) leaves hidden", text) for text in texts(picture)]
    whole_leaves = [
        node
        for node in of_class(picture, "node")
        if node.find(f"{SVG}text").get("font-weight") == "700" and "hidden" not in str(texts(node))
    ]
    assert len(of_class(picture, "card")) < 50
    assert sum(int(n[1].replace(",", "")) for n in hidden if n) + len(whole_leaves) == tree.n_leaves


def test_every_node_is_drawn_on_request():
    check_layout(drawn(bushy(100), max_depth=None))
    assert len(of_class(drawn(chain(1500), max_depth=None), "card")) == 3001


def test_conditions_sit_on_the_edges_and_predictions_are_boldest():
    picture = drawn(stump(2.5, 1))
    assert {"≤ 2.5", "> 2.5 *", "* also takes missing values"} <= set(texts(picture))
    weights = {t.text: int(t.get("font-weight")) for t in picture.iter(SVG + "text")}
    assert {text for text in weights if weights[text] == max(weights.values())} == {"a", "b"}


def test_edge_width_follows_weight():
    edges = of_class(drawn(tree_of(cut("x", 0, leaf(3, 0), leaf(0, 1)))), "edge")
    ends = [re.search(r" (\S+)H\d+V(\S+?)H", edge[0].get("d")).groups() for edge in edges]
    heavy, light = (float(bottom) - float(top) for top, bottom in ends)
    assert heavy == pytest.approx(3 * light)


def test_long_level_lists_fold_and_stay_whole_in_the_tooltip():
    levels = [f"level{i:02}" for i in range(40)]
    picture = drawn(tree_of(branch("x", [levels, ["z" * 99]], [leaf(1, 0), leaf(0, 1)])))
    assert "level00, level01 +38 more" in texts(picture)
    assert any(re.fullmatch("z+…", text) for text in texts(picture))
    assert ", ".join(levels) in str(texts(picture, "title"))


def test_twenty_classes_get_a_colour_each_and_the_rarest_share_grey():
    labels = [f"c{i:02}" for i in range(22) for _ in range(1 + i)]
    tree = ftree.fit({"x": labels}, labels, ftree.id3())
    check_layout(picture := drawn(tree, max_depth=None))
    colours = [card.get("stroke") for card in of_class(picture, "card")[1:]]
    assert colours[:2] == [OTHER, OTHER]
    assert len(set(colours[2:]) - {OTHER}) == 20
    assert "2 more" in texts(picture)


def test_chinese_text_is_given_a_full_em_a_character():
    card = of_class(drawn(tree_of(cut("含糖率" * 5, 0, leaf(1, 0), leaf(0, 1)))), "card")[0]
    assert float(card.get("width")) > 15 * 14


def test_a_highlighted_path_is_marked_even_below_the_fold():
    picture = drawn(chain(50), highlight=(1,) * 30 + (0,))
    assert sum(card.get("stroke-width") == "2.5" for card in of_class(picture, "card")) == 32
    assert sum(edge.get("opacity") is None for edge in of_class(picture, "edge")) == 31


@pytest.mark.parametrize("path", [(2,), (0, 0), (-1,)])
def test_a_highlight_that_leads_to_no_node_is_refused(path):
    with pytest.raises(IndexError, match="asks for child"):
        ftree.to_svg(stump(1), highlight=path)


@pytest.mark.parametrize("row", [{"x": 1}, [0.5]])
def test_a_row_in_place_of_its_path_is_refused_with_the_remedy(row):
    with pytest.raises(TypeError, match=r"highlight must be .* explain\(tree, row\).path"):
        ftree.to_svg(stump(1), highlight=row)


def test_a_notebook_shows_a_picture_that_needs_nothing_else():
    svg = every_feature()._repr_svg_()
    assert svg == ftree.to_svg(every_feature())
    assert not re.search(r"href|url\(|<script|<style| id=", svg)


@pytest.mark.parametrize("draw", [drawn, pytest.param(by_graphviz, marks=needs_graphviz)])
@pytest.mark.parametrize("name", ["R&D <5%", "&amp;", "end\\", '\\N "x"', "<b>]]></b>", "纹理"])
def test_names_stay_text(draw, name):
    tree = tree_of(branch(name, [[name], ["other"]], [leaf(1, 0), leaf(0, 1)]))
    assert texts(draw(tree)).count(name) == 2


@needs_graphviz
@settings(max_examples=10)
@given(trees(linear=True))
def test_graphviz_draws_every_node(tree):
    assert len(of_class(by_graphviz(tree), "node")) == len(list(ftree.walk(tree)))


def test_the_picture_in_the_docs_is_what_its_command_draws():
    saved = Path(__file__).parents[2] / "docs" / "weather.svg"
    assert saved.read_text("utf-8") == ftree.to_svg(ftree.fit(*weather(), ftree.id3()))


def test_one_extreme_row_does_not_wash_out_the_colours():
    y = [1.5] * 100 + [2.5] * 100 + [1000]
    picture = drawn(ftree.fit({"x": range(201)}, y, ftree.cart(max_depth=2), task="regression"))
    assert "mean from 1.5 to 2.5 or more" in texts(picture)
    assert {ramp(0), ramp(1)} <= {card.get("stroke") for card in of_class(picture, "card")}


def test_no_number_is_cut_short():
    y = [[1.5e9, 2.5e9, 3.5e9], [4.5e9, 5.5e9, 6.5e9]]
    check_layout(picture := drawn(ftree.fit({"x": [1, 2]}, y, ftree.cart(), task="regression")))
    assert len(re.findall(r"\d,500,000,000", str(texts(picture)).partition("colours")[2])) == 8
