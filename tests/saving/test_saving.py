import json
import math
import os
import signal
import stat
import subprocess
import sys
import tracemalloc
from importlib import resources
from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ftree
from ftree.lab.strategies import trees
from ftree.saving import strict_json
from ftree.tree import Leaf, Summary, Tree, preorder
from ftree.tree.model import with_census
from ftree.tree.schema import Census, LevelOrder
from tests.handmade import bushy, chain, cut, every_feature, leaf, stump, tree_of, two_means

SAVED = Path(__file__).parent / "saved"
SCHEMA = jsonschema.Draft202012Validator(
    json.loads(resources.files("ftree.saving").joinpath("tree.schema.json").read_text())
)
TEXT = ftree.to_json(every_feature())
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and signals")


def edited(*where, to):
    document = inner = json.loads(TEXT)
    for key in where[:-1]:
        inner = inner[key]
    inner[where[-1]] = to
    return json.dumps(document)


def places(value):
    """Yield every (container, key) in a JSON value."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@given(trees(linear=True))
def test_a_tree_comes_back_equal_from_strict_json_that_fits_the_schema(tree):
    text = ftree.to_json(tree)
    SCHEMA.validate(json.loads(text, parse_constant=pytest.fail))
    loaded = ftree.from_json(text)
    assert loaded == tree
    assert ftree.to_json(loaded) == text
    neighbours = [[getattr(n, "neighbours", 0) for n in preorder(t.root)] for t in (tree, loaded)]
    assert neighbours[0] == neighbours[1]


@pytest.mark.parametrize("label", [1, 1.0, True, "1", "inf", math.inf, 2**64 + 1, "\ud800\u2028"])
def test_labels_keep_their_type(label, tmp_path):
    ftree.save(Tree(Leaf(Summary(1, label, (1,))), [label]), tmp_path / "t.json")
    loaded = ftree.load(tmp_path / "t.json")
    assert repr(loaded.classes[0]) == repr(loaded.root.summary.value) == repr(label)


@pytest.mark.parametrize(
    ("name", "tree"), [("v1-every-feature", every_feature()), ("v1-two-means", two_means())]
)
def test_files_of_version_1_load(name, tree):
    assert ftree.load(SAVED / f"{name}.json") == tree
    SCHEMA.validate(json.loads((SAVED / f"{name}.json").read_bytes()))


RELEASED = json.loads((SAVED / "answers.json").read_bytes())
"""What the release that saved the fitted trees of format 1 predicted with them."""


@pytest.mark.parametrize("name", RELEASED["answers"])
def test_fitted_trees_of_version_1_open_whole_and_predict_as_they_did(name):
    tree, rows = ftree.load(SAVED / f"{name}.json"), RELEASED["rows"]
    as_saved = json.loads((SAVED / f"{name}.json").read_bytes())
    assert json.loads(ftree.to_json(tree)) == as_saved | {"version": 2}
    naive = np.array(rows["seen"], "M8[us]")
    for seen in naive, pd.Series(naive).dt.tz_localize("UTC"):  # the format recorded no zone
        for function, expected in RELEASED["answers"][name].items():
            found = getattr(ftree, function)(tree, rows | {"seen": seen})
            assert (np.hstack(found) if isinstance(found, tuple) else found).tolist() == expected


@pytest.mark.parametrize("junk", ["{}", "[]", '{"weight": 1}'])
def test_a_large_file_of_empty_nodes_is_given_up_early(junk):
    text = TEXT.replace('"nodes": [', '"nodes": [' + f"{junk}," * (2**23 // len(junk)))
    tracemalloc.start()
    with pytest.raises(ValueError, match=r"empty brackets|no part of a tree"):
        ftree.from_json(text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * len(text)


def test_a_tree_with_many_orders_of_levels_comes_back():
    tree = every_feature()
    feature = next(feature for feature in tree.schema.features if feature.levels)
    orders = tuple(LevelOrder(feature.name, float(i), feature.levels) for i in range(1500))
    tree = with_census(tree, Census(by_frequency=orders))
    assert len(ftree.from_json(ftree.to_json(tree)).schema.census.by_frequency) == 1500


def test_names_from_numpy_are_saved_as_text():
    tree = tree_of(cut(np.str_("x"), 0, leaf(1, 0), leaf(0, 1)))
    assert ftree.from_json(ftree.to_json(tree)) == tree


def test_a_deep_tree_comes_back():
    assert ftree.from_json(ftree.to_json(tree := chain(5000))) == tree


def test_collapsing_a_subtree_changes_only_the_lines_of_its_ancestors():
    root = bushy(40).root
    before = tree_of(cut("x", 0, cut("x", -1, leaf(1, 0, 0), leaf(0, 1, 0)), root))
    after = tree_of(cut("x", 0, leaf(1, 1, 0), root))
    lines = [set(ftree.to_json(tree).splitlines()) for tree in (before, after)]
    assert len(lines[1] - lines[0]) == 2  # the root, and the new leaf


def test_loading_does_not_import_numba():
    path = str(SAVED / "v1-two-means.json")
    code = f"import ftree, sys; ftree.load({path!r}); sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_again_by_an_editor_loads(encoding, tmp_path):
    text = json.dumps(json.loads(TEXT), indent=2, sort_keys=True, ensure_ascii=False)
    (tmp_path / "t.json").write_text(text, encoding, newline="\r\n")
    assert ftree.load(tmp_path / "t.json") == every_feature()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("model.json", "expected a JSON object.*model.json"),
        ('{"a": 1}', "not what save writes"),
        (TEXT[:-200], r"cut off.* line \d+"),
        (TEXT.replace('"version": 2,', '"version": 2'), "malformed at line 4"),
        (TEXT.replace('"version": 2,', '"version": 2, "version": 2,'), "'version' more than once"),
        (edited("version", to=4), "version 4, newer.*upgrade"),
        (edited("nodes", to=[]), "nodes: Expected `array` of length >= 1"),
        (edited("nodes", 1, "children", to=[-1, 4]), r"nodes\[1\]: children\[0\].* >= 1"),
        (edited("nodes", 1, "children", to=[0, 4]), r"nodes\[1\]: children\[0\].* >= 1"),
        (edited("nodes", 1, "children", to=[1, 2]), r"shares the child nodes\[3\]"),
        (edited("nodes", 1, "children", to=[1, 99]), r"nodes\[1\].*past the last"),
        (edited("nodes", 1, to=json.loads(TEXT)["nodes"][3]), r"nodes\[2\].*no node's child"),
        (edited("nodes", 1, "threshold", to="1"), r"nodes\[1\]: threshold: Expected `float`"),
        (edited("nodes", 1, "threshold", to=math.nan), "NaN is not JSON"),
        (edited("nodes", 1, "missing", to=2), r"nodes\[1\].*child from 0 to 1"),
        (edited("nodes", 1, "feature", to="mass"), r"nodes\[1\].*'mass'.*not in the schema"),
        (edited("nodes", 3, "value", to="z"), r"nodes\[3\].*one of the classes"),
        (edited("nodes", 3, "weight", to=-1), r"nodes\[3\]: weight.* >= 0"),
        (edited("nodes", 3, "weight", to=10**400), "limit of 300 digits"),
        (edited("nodes", 3, "\x1b", to=1), r"nodes\[3\]: .*unknown field `\\x1b`"),
        (edited("features", 1, "kind", to="colour"), r"features\[1\].*'colour'.*upgrade"),
        ('{"a": ' + "[" * 10**6, "nest deeper than the limit of 32"),
        (TEXT[:-2] + " " * 10**5 + ', "a": ' + "[" * 10**6, "nest deeper than the limit of 32"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_gets_one_line_that_says_where(text, message, tmp_path):
    (tmp_path / "bad.json").write_bytes(text.encode())
    with pytest.raises(ValueError, match=f"^cannot load .*bad.json: .*{message}") as caught:
        ftree.load(tmp_path / "bad.json")
    assert str(caught.value).isprintable()


def test_brackets_in_text_do_not_count_as_nesting():
    tree = tree_of(cut('\\"' + "[{" * 50 + "\\", 0, leaf(1, 0), leaf(0, 1)))
    assert ftree.from_json(ftree.to_json(tree)) == tree


@pytest.mark.parametrize(
    ("start", "size", "message"),
    [(b"{", 2**29 + 1, "512 MiB"), (b"\x80\x04", 2**28, "JSON object"), (b"{" * 99, 2**28, "nest")],
    ids=["too large", "a pickle", "too deep"],
)
def test_a_huge_wrong_file_is_refused_without_being_read(start, size, message, tmp_path):
    with open(tmp_path / "huge.json", "wb") as file:
        file.write(start)
        file.truncate(size)
    tracemalloc.start()
    with pytest.raises(ValueError, match=message):
        ftree.load(tmp_path / "huge.json")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    (tmp_path / "huge.json").unlink()
    assert peak < 2**25


def test_a_tree_too_large_to_load_is_not_saved(monkeypatch, tmp_path):
    monkeypatch.setattr(strict_json, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="larger than the limit"):
        ftree.save(stump(1), tmp_path / "t.json")
    assert not list(tmp_path.iterdir())


def check_loads_or_is_refused(text):
    try:
        tree = ftree.from_json(text)
    except ValueError as error:
        assert str(error).startswith("cannot read the JSON as a tree: ")  # noqa: PT017
        return
    SCHEMA.validate(json.loads(ftree.to_json(tree)))
    ftree.predict_one(tree, {feature.name: None for feature in tree.schema.features})
    for export in (ftree.to_text, ftree.rules, ftree.to_svg, ftree.to_python):
        export(tree)


ODD = [None, True, -1, 0, 1, 2, 0.5, 1e308, 2**70, "", "fractional", [], [[]], [1, 2], {}]


@settings(max_examples=300)
@given(st.sampled_from([TEXT, ftree.to_json(two_means())]), st.randoms(use_true_random=True))
def test_a_file_with_changed_values_loads_as_a_valid_tree_or_is_refused(text, random):
    document = json.loads(text)
    for _ in range(random.choice([1, 1, 2])):
        (container, key), (other, at) = random.choices(list(places(document)), k=2)
        container[key] = json.loads(json.dumps(random.choice([other[at], random.choice(ODD)])))
        if random.random() < 0.2:
            del container[key]
    check_loads_or_is_refused(json.dumps(document))


@settings(max_examples=200)
@given(st.integers(0, len(TEXT)), st.integers(0, 40), st.text('{}[]",:\\0e-.\n\ud800', max_size=3))
def test_a_file_with_changed_text_loads_as_a_valid_tree_or_is_refused(start, length, inserted):
    check_loads_or_is_refused(TEXT[:start] + inserted + TEXT[start + length :])


def test_a_failed_save_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    ftree.save(stump(1), tmp_path / "t.json")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*t\.json"):
        ftree.save(stump(2), tmp_path / "t.json")
    assert [ftree.load(path) for path in tmp_path.iterdir()] == [stump(1)]


@posix_only
def test_a_killed_save_leaves_the_old_file(tmp_path):
    ftree.save(stump(1), tmp_path / "t.json")
    code = (
        "import ftree, os, sys; os.fsync = lambda _: os.kill(os.getpid(), 9); "
        "ftree.save(ftree.load(sys.argv[1]), sys.argv[2])"
    )
    command = [sys.executable, "-c", code, SAVED / "v1-two-means.json", tmp_path / "t.json"]
    assert subprocess.run(command).returncode == -signal.SIGKILL
    assert ftree.load(tmp_path / "t.json") == stump(1)


@posix_only
@pytest.mark.parametrize("mode", [0o600, 0o666])
def test_save_follows_a_link_and_keeps_permissions(mode, tmp_path):
    real, link = tmp_path / "real.json", tmp_path / "link.json"
    real.touch()
    real.chmod(mode)
    link.symlink_to(real)
    ftree.save(stump(1), link)
    assert link.is_symlink()
    assert ftree.load(real) == stump(1)
    assert stat.S_IMODE(real.stat().st_mode) == mode


@posix_only
def test_save_writes_into_a_pipe_instead_of_replacing_it(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        ftree.save(stump(1), pipe)
        assert ftree.from_json(reader.read()) == stump(1)


def test_save_names_a_missing_folder_and_swapped_arguments(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"nowhere.t\.json"):
        ftree.save(stump(1), tmp_path / "nowhere" / "t.json")
    with pytest.raises(TypeError, match="tree must be a Tree"):
        ftree.save("t.json", stump(1))
