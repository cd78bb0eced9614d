import pytest
from hypothesis import given, settings

import ftree
from ftree.lab.strategies import trees
from tests.handmade import leaf, stump


@settings(max_examples=25)
@given(trees(linear=True), trees(linear=True))
def test_a_diff_is_empty_just_when_the_trees_are_equal(one, other):
    assert str(ftree.diff(one, ftree.from_json(ftree.to_json(one)))) == "no differences"
    forward, back = ftree.diff(one, other), ftree.diff(other, one)
    assert bool(forward) == (one != other)
    assert [(c.path, c.before) for c in forward] == [(c.path, c.after) for c in back]
    assert str(forward).replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("other", "lines"),
    [
        (stump(2), ["() threshold: x <= 1 ⇒ x <= 2"]),
        (stump(1, missing=1), ["() missing: fractional ⇒ x > 1"]),
        (stump(1, kind="date"), ["() schema: 'x': number ⇒ 'x': date"]),
        (ftree.collapse_at(stump(1), ()), ["() test: x <= 1 (2 leaves) ⇒ leaf a (2 of 3)"]),
        (
            ftree.replace_at(stump(1), (1,), leaf(1, 0)),
            ["() summary: a (2 of 3) ⇒ a (3)", "(1,) value: b (1) ⇒ a (1)"],
        ),
    ],
)
def test_a_diff_prints_a_line_for_each_change(other, lines):
    assert str(ftree.diff(stump(1), other)).splitlines() == lines


def test_a_diff_shows_a_change_too_small_for_the_usual_digits():
    one, other = (stump(at, neighbours=(1, 2)) for at in (1.5000000001, 1.5000000002))
    assert str(ftree.diff(one, other)) == "() threshold: 1.5000000001 ⇒ 1.5000000002"
