import shutil
import subprocess
from xml.etree import ElementTree

import pytest

import ftree

NAMES = [r"a\Nb", r"\G\E\T\H\L", r"C:\new\lib\run", r"two\\N", "end\\", 'R&D "x"', "&#92;N &lt;"]


def tree_with(name):
    return ftree.fit({name: [name, "other"], "y": [name, "z"]}, "y", ftree.cart())


def test_a_backslash_is_escaped_once_in_a_label_and_twice_in_a_tooltip():
    root = next(line for line in ftree.to_dot(tree_with(r"a\N")).splitlines() if "0 [" in line)
    label, tooltip = root.split("tooltip=")
    assert r"a\\N" in label
    assert r"a\\\\N" in tooltip


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
@pytest.mark.parametrize("name", NAMES)
def test_graphviz_shows_names_as_they_are(name):
    dot = ftree.to_dot(tree_with(name)).encode()
    drawn = subprocess.run(["dot", "-Tsvg"], input=dot, capture_output=True, check=True)
    svg = ElementTree.fromstring(drawn.stdout)
    tooltips = [element.get("{http://www.w3.org/1999/xlink}title", "") for element in svg.iter()]
    assert any(name in text for text in svg.itertext())
    assert any(name in tooltip for tooltip in tooltips)
