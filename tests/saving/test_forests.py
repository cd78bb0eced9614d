import base64
import json
import subprocess
import sys
from functools import cache
from importlib import resources

import attrs
import jsonschema
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ftree
from ftree import Leaf, Summary, Tree, objectives, prune
from ftree.lab.strategies import trees
from ftree.saving import arrays, records, strict_json
from ftree.tree import SummaryArrays, flatten, preorder
from ftree.tree.forest import saved_forest
from ftree.tree.samples import Pool
from tests.forest_samples import KINDS, LATER, ROWS, TRAINING, data_of, fitted, forest_of
from tests.handmade import chain, every_feature, two_means, wide
from tests.saving.release import SAVED
from tests.saving.test_saving import ODD, places

SCHEMA = jsonschema.Draft202012Validator(
    json.loads(resources.files("ftree.saving").joinpath("tree.schema.json").read_text())
)
pytestmark = pytest.mark.filterwarnings("ignore:levels unseen")


def neighbours(forest):
    return [getattr(n, "neighbours", None) for tree in forest.trees for n in preorder(tree.root)]


def check_comes_back(forest):
    text = ftree.to_json(forest)
    SCHEMA.validate(json.loads(text, parse_constant=pytest.fail))
    loaded = ftree.from_json(text)
    assert ftree.to_json(loaded) == text
    assert loaded == forest
    assert hash(loaded) == hash(forest)
    return loaded


@pytest.mark.parametrize("kind", KINDS)
def test_a_forest_comes_back_equal_with_its_bagging(kind):
    forest, (data, _) = fitted(kind), data_of(kind)
    loaded = check_comes_back(forest)
    assert neighbours(loaded) == neighbours(forest)
    np.testing.assert_equal(ftree.out_of_bag(loaded, data), ftree.out_of_bag(forest, data))


@cache
def on_ordered_levels(recipe):
    data = {name: TRAINING[name] for name in ("x", "town", "kind")}
    order = {"town": ["Pisa", "Lyon", "Oslo"]}
    return ftree.fit(data, "kind", ftree.forest(recipe, 3, columns=None), ordered=order)


@pytest.mark.parametrize(
    "recipe",
    [
        ftree.cart(),
        ftree.cart(missing="surrogate"),
        ftree.cart(bins=4, class_weights="balanced"),
        ftree.cart(objective=objectives.probabilities(), max_depth=3),
        ftree.cart(prune=prune.shrink(5), max_depth=3),
        ftree.cart(prune=prune.honest()),
        ftree.id3(),
        ftree.ctree(),
    ],
)
def test_a_forest_on_ordered_levels_comes_back(recipe):
    forest = on_ordered_levels(recipe)
    loaded = check_comes_back(forest)
    assert neighbours(loaded) == neighbours(forest)
    np.testing.assert_allclose(*(ftree.predict_proba(own, LATER) for own in (loaded, forest)))


@given(trees(linear=True))
def test_a_forest_of_any_tree_comes_back(tree):
    check_comes_back(saved_forest([tree, ftree.collapse_at(tree, ())], None))


@pytest.mark.parametrize(
    "tree",
    [every_feature(), two_means(), wide(300), chain(300), Tree(Leaf(Summary(1, 2, shift=[0])))],
    ids=range(5),
)
def test_a_forest_built_by_hand_comes_back(tree):
    forest = saved_forest([tree, tree], None)
    assert neighbours(check_comes_back(forest)) == neighbours(forest)


def test_grown_and_edited_trees_come_back_together():
    first, second, *_ = fitted("classes").trees
    check_comes_back(ftree.Forest([first, ftree.collapse_at(second, [0])]))


@pytest.mark.parametrize("kind", ["classes", "costs", "surrogates", "two labels", "two means"])
def test_saving_loading_and_predicting_build_no_node(kind):
    forest = ftree.fit(*data_of(kind), ftree.forest(KINDS[kind][1], 2))
    loaded = ftree.from_json(ftree.to_json(forest))
    np.testing.assert_equal(ftree.predict(loaded, LATER), ftree.predict(forest, LATER))
    for flat in map(flatten, forest.trees + loaded.trees):
        assert not flat.is_built
        assert not isinstance(flat.rows, SummaryArrays)


def with_pool():
    """The trees are of means, and the forest is of quantiles."""
    forest, rng = fitted("means"), np.random.default_rng(0)
    seen = np.array([forest.bagging.seen_by(i) for i in range(len(forest.trees))])
    draws = seen * rng.integers(1, 300, seen.shape)
    bagging = attrs.evolve(forest.bagging, draws=draws, weight=rng.uniform(1, 2, ROWS))
    leaves = np.array([rng.integers(len(flatten(tree)), size=ROWS) for tree in forest.trees])
    outcomes = {"target": TRAINING["other"], "flag": TRAINING["flag"]}
    pool = Pool(fitted("quantiles").objective, ("other",), outcomes, leaves, 3, {"at": [0.1, 0.9]})
    return saved_forest(forest.trees, bagging, pool)


def test_draws_weights_and_a_pool_come_back():
    loaded = check_comes_back(with_pool())
    assert (loaded.schema.targets, loaded.objective.name) == (("other",), "quantiles")
    assert (loaded.trees[0].schema.targets, loaded.trees[0].objective.name) == (
        ("amount",),
        "usual",
    )


def test_a_forest_of_one_tree_stays_a_forest():
    forest = forest_of((1, 2))
    assert ftree.from_json(ftree.to_json(forest)) == forest != forest.trees[0]


def test_each_tree_keeps_the_levels_that_it_had():
    data = {"town": ["a", "b"], "y": ["p", "q"]}
    tests, without = (ftree.fit(data, "y", ftree.cart(max_depth=depth)) for depth in (1, 0))
    check_comes_back(ftree.Forest([without, tests, attrs.evolve(without, schema=tests.schema)]))


@pytest.mark.parametrize("name", ["surrogates", "means", "survival", "by-hand"])
def test_files_of_format_3_hold_what_those_of_format_2_do(name):
    file = SAVED / f"v3-forest-{name}.json"
    SCHEMA.validate(json.loads(file.read_bytes()))
    assert ftree.load(file) == ftree.load(SAVED / "0.2.0" / f"forest-{name}.json")


def test_a_file_of_totals_holds_the_summaries_that_its_trees_were_saved_with():
    forest = ftree.load(SAVED / "v3-forest-totals.json")
    assert not isinstance(flatten(forest.trees[0]).rows, SummaryArrays)
    assert forest.trees[0] == ftree.load(SAVED / "v3-forest-totals-first-tree.json")


def test_loading_does_not_import_numba():
    path = str(SAVED / "v3-forest-totals.json")
    code = f"import ftree, sys; ftree.load({path!r}); sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("numbers", "kind", "size"),
    [
        ([1.0, 255.0], "uint8", 2),
        ([-1, 200], "int16", 4),
        ([0.5, np.inf], "float32", 8),
        ([-0.0, 1.0], "float32", 8),
        ([2.0**63, 2.0**63 + 2048], "float64", 16),
        ([1.0] * 2000 + [0.1], "float64", 16008),
        ([0, 0, 0, 0.1], "float64", 8),
        ([], "uint8", 0),
    ],
    ids=range(8),
)
def test_numbers_take_the_narrowest_type_that_is_exact(numbers, kind, size):
    array = arrays.packed(numbers)
    assert (array.type, len(array.data)) == (kind, size)
    assert arrays.floats(array, "", len(numbers)).tobytes() == np.array(numbers, float).tobytes()


def numbers_in(array):
    """Decode an array as the documentation says."""
    numbers = np.frombuffer(base64.b64decode(array["data"]), array["type"]).tolist()
    if "nonzero" not in array:
        return numbers
    bits = np.unpackbits(np.frombuffer(base64.b64decode(array["nonzero"]), np.uint8))
    return [numbers.pop(0) if bit else 0 for bit in bits]  # with the last byte's spare bits


def change(array, position, number):
    numbers = numbers_in(array)
    numbers[position] = number
    changed = np.array(numbers)
    if "nonzero" in array:
        array["nonzero"] = base64.b64encode(np.packbits(changed != 0)).decode()
        changed = changed[changed != 0]
    array |= records.written(records.Array(changed.dtype.name, changed.tobytes()))


@cache
def text_of(name):
    if name == "format 2":
        return (SAVED / "0.2.0" / "forest-costs.json").read_text()
    if name == "curves":
        return (SAVED / "v3-forest-survival.json").read_text()
    make = {
        "by hand": lambda: saved_forest([every_feature()] * 2, None),
        "ordered": lambda: on_ordered_levels(ftree.cart()),
        "pool": with_pool,
    }
    return ftree.to_json(make[name]() if name in make else fitted(name))


def at(document, where):
    for key in where:
        document = document[key]
    return document


@pytest.mark.parametrize(
    ("name", "where", "position", "number", "message"),
    [
        ("by hand", "nodes.width", 0, 2, r"nodes\[0\]\[8\]: .*do not make one tree"),
        ("by hand", "nodes.width", 10, 4, r"nodes\[1\]\[9\]: .*do not make one tree"),
        ("by hand", "nodes.width", 0, 2**62, r"nodes\[0\]\[0\]: nodes.width must be from 0"),
        ("by hand", "nodes.width", 3, 1, r"nodes\[0\]\[3\]: .*two or more children"),
        ("by hand", "nodes.width", 0, 2.5, "nodes.width must hold whole numbers"),
        ("by hand", "nodes.weight", 11, -1, r"nodes\[1\]\[1\]: 'weight' must be finite and"),
        ("by hand", "nodes.counts", 5, np.nan, r"nodes\[0\]\[2\]: 'counts' must be finite"),
        ("by hand", "nodes.summaries.value", 2, 2, r"\[2\]: 'value' must be one of the classes"),
        ("by hand", "nodes.summaries.risk", 12, -1, r"nodes\[1\]\[2\]: 'risk' must be at least"),
        ("by hand", "splits.feature", 1, 4, r"nodes\[0\]\[1\]: 'feature' must be one of the 4"),
        ("by hand", "splits.feature", 1, 0, r"nodes\[0\]\[1\]: its feature needs groups"),
        ("by hand", "splits.grouping", 0, 2, "'grouping' must be -1, or one of the 2"),
        ("by hand", "splits.grouping", 0, 1, "its grouping must be of its feature"),
        ("by hand", "splits.threshold", 1, np.nan, r"\[0\]\[2\]: its threshold must be a number"),
        ("by hand", "splits.missing", 1, 2, r"\[0\]\[1\]: 'missing' must be one of its children"),
        ("by hand", "splits.missing", 1, -2, "'missing' must be one of its children"),
        ("by hand", "splits.groupings.feature", 0, 1, r"groupings\[0\]: .* needs a threshold"),
        ("by hand", "splits.groupings.levels", 4, 2, r"groupings\[1\]: .* lacks that level"),
        ("by hand", "splits.groupings.levels", 4, 1, r"groupings\[1\]: .* more than once"),
        ("by hand", "splits.surrogates.children", 0, 2, r"surrogate of nodes\[0\]\[4\]: it must"),
        ("by hand", "splits.surrogates.count", 0, 2**31 - 1, "splits.surrogates.feature: "),
        ("classes", "nodes.weight", 1, 999, r"nodes\[0\]\[1\]: 'counts' must add up"),
        ("means", "nodes.totals.means", 1, np.inf, r"nodes\[0\]\[1\]: 'means' must be finite"),
        ("curves", "nodes.summaries.details.name", 0, 9, r"\[0\]\[0\]: .*one of the 'names'"),
        ("curves", "nodes.summaries.details.numbers", 5, -1, r"nodes\[0\]\[0\]: .*at least 0"),
        ("pool", "pool.leaves", ROWS, 31, r"pool: leaves\[1\]: .*one of that tree's nodes"),
        ("pool", "forest.bagging.draws", 0, -1, "forest.bagging: .*at least 0"),
        ("pool", "forest.bagging.weight", 0, 0, "forest.bagging: .*weight above 0"),
    ],
)
def test_a_wrong_number_gets_an_error_that_says_where(name, where, position, number, message):
    document = json.loads(text_of(name))
    change(at(document, where.split(".")), position, number)
    with pytest.raises(ValueError, match=f"^cannot read the JSON.*{message}"):
        ftree.from_json(json.dumps(document))


@pytest.mark.parametrize(
    ("name", "where", "value", "message"),
    [
        ("format 2", ["nodes"], [], "nodes: Expected `array` of length >= 1"),
        ("format 2", ["nodes", 1], [], r"nodes\[1\]: Expected `array` of length >= 1"),
        ("format 2", ["nodes", 1], 3, r"nodes\[1\]: Expected `array`, got `int`"),
        ("format 2", ["nodes", 2, 0, "children"], [1, 1], r"nodes\[2\]\[0\]: it shares the child"),
        ("format 2", ["nodes", 2, 0, "feature"], "mass", r"nodes\[2\]\[0\].*not in the schema"),
        ("format 2", ["nodes", 2, 1, "value"], "z", r"nodes\[2\]\[1\].*one of the classes"),
        ("costs", ["nodes", "sizes", 0], 2**30, "nodes.width: .* must"),
        ("costs", ["nodes", "weight", "type"], "object", "nodes.weight.type: .*upgrade"),
        ("costs", ["nodes", "weight", "data"], "AAAA", "nodes.weight: 'data' must hold"),
        ("costs", ["nodes", "totals"], None, "nodes must have 'summaries'"),
        ("costs", ["classes"], ["low", "low", "top"], "'classes'.* must be distinct"),
        ("costs", ["splits", "colour"], [], "splits: .*unknown field `colour`.*upgrade"),
        ("costs", ["forest", "untested"], [[{}]] * 4, r"untested\[0\]\[0\]: Expected `str`"),
        ("costs", ["forest", "untested"], [["town"]], "forest.untested must hold"),
        ("costs", ["forest", "bagging", "rows"], 7, "bagging: .*must have a bit for each"),
        ("costs", ["forest", "bagging", "checksum"], 0.5, "bagging.checksum: Expected `int`"),
        ("costs", ["forest", "bagging", "seen"], [], "'seen' has 0 entries, for 4 trees"),
        ("costs", ["forest", "bagging", "seen", 1], "?", r"seen\[1\]: Invalid base64"),
        ("costs", ["forest", "bagging", "seen", 1], 5, r"seen\[1\]: Expected `bytes`"),
        ("pool", ["forest", "bagging", "draws"], None, "pool: it needs the 'draws'"),
        ("pool", ["pool", "objective", "settings"], {}, "pool: .*its settings must be"),
    ],
)
def test_a_bad_field_gets_an_error_that_says_where(name, where, value, message):
    document = json.loads(text_of(name))
    at(document, where[:-1])[where[-1]] = value
    with pytest.raises(ValueError, match=f"^cannot read the JSON.*{message}"):
        ftree.from_json(json.dumps(document))


@settings(max_examples=400, deadline=None)
@given(
    st.sampled_from(["by hand", "ordered", "surrogates", "two means", "shrunk", "curves"]),
    st.randoms(use_true_random=True),
)
def test_a_damaged_file_is_refused_or_has_trees_that_their_constructors_accept(name, random):
    document = json.loads(text_of(name))
    columns = [own for own, key in places(document) if key == "data" and own["data"]]
    if random.random() < 0.8:
        array = random.choice(columns)
        number = random.choice([-3, -2, -1, 0, 1, 2, 3, 4, 200, 2**40, 0.5, np.nan, -np.inf])
        change(array, random.randrange(len(numbers_in(array))), number)
    else:
        container, key = random.choice(list(places(document)))
        container[key] = random.choice([*ODD, dict(random.choice(columns))])
    try:
        forest = ftree.from_json(json.dumps(document))
    except ValueError as error:
        assert str(error).startswith("cannot read the JSON as a tree: ")  # noqa: PT017
        return
    for tree in forest.trees:
        assert ftree.from_json(ftree.to_json(tree)) == tree
        ftree.predict(tree, {feature.name: [None] for feature in tree.schema.features})


def test_a_forest_too_large_to_load_is_not_saved(monkeypatch, tmp_path):
    monkeypatch.setattr(strict_json, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="fewer or smaller trees"):
        ftree.save(forest_of((1, 2)), tmp_path / "forest.json")
