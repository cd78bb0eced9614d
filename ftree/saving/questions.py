"""What the splits of a forest ask, as columns. A grouping that recurs is written once."""

from collections.abc import Sequence
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from ftree.arrays import starts_of
from ftree.conventions import Floats, Ints
from ftree.saving import records
from ftree.saving.arrays import Place, floats, lengths, of_owner, packed, require, whole, within
from ftree.tree import (
    Cut,
    Grouping,
    Groups,
    NominalSurrogate,
    Question,
    Schema,
    Terms,
    ThresholdSplit,
    ThresholdSurrogate,
    Tree,
    flatten,
)
from ftree.tree.flat import FRACTIONAL, STOPS
from ftree.tree.nodes import trusted_grouping, unchecked
from ftree.tree.questions import coded_groups
from ftree.tree.routes import Surrogate

_NONE = -1
"""In place of a grouping's number, or of a count of surrogates."""

_threshold_surrogate = unchecked(ThresholdSurrogate)
_nominal_surrogate = unchecked(NominalSurrogate)


class _Numbering:
    """Numbers the `distinct` groupings as they are first met."""

    def __init__(self) -> None:
        self.distinct: list[Grouping] = []
        self._numbers: dict[tuple[str, Groups], int] = {}

    def of(self, grouping: Grouping) -> int:
        number = self._numbers.setdefault((grouping.feature, grouping.groups), len(self.distinct))
        if number == len(self.distinct):
            self.distinct.append(grouping)
        return number


def splits_record(trees: Sequence[Tree], schema: Schema) -> records.Splits:
    numbering = _Numbering()
    each = zip(*(_splits_of(tree, numbering) for tree in trees), strict=True)
    column, missing, grouping, threshold, neighbours = map(np.concatenate, each)
    surrogates = _surrogates_record(trees, schema, numbering)
    return records.Splits(
        feature=packed(column),
        grouping=packed(grouping),
        threshold=packed(threshold),
        neighbours=packed(neighbours),
        missing=packed(missing),
        surrogates=surrogates,
        groupings=_groupings_record(numbering.distinct, schema),
        terms=_terms_record(trees),
    )


def _splits_of(tree: Tree, numbering: _Numbering) -> tuple[Any, ...]:
    flat = flatten(tree)
    grouping = np.full(len(flat), _NONE)
    neighbours = np.array(flat.neighbours)
    asked = flat.questions
    if tree.as_grown is None:  # then only its nodes have the neighbours
        nodes = enumerate(flat.nodes)
        asked = {**asked, **{i: n.question for i, n in nodes if isinstance(n, ThresholdSplit)}}
    grouping[list(flat.groupings)] = list(map(numbering.of, flat.groupings.values()))
    for node, question in asked.items():
        if not isinstance(question, Grouping):
            neighbours[node] = question.neighbours or np.inf
    (splits,) = flat.width.nonzero()
    grouping = grouping[splits]
    cuts = splits[grouping == _NONE]
    gaps = neighbours.take(cuts, 0)
    return flat.column[splits], flat.missing[splits], grouping, flat.threshold[cuts], gaps


def _surrogates_record(
    trees: Sequence[Tree], schema: Schema, numbering: _Numbering
) -> records.SurrogateColumns | None:
    flats = list(map(flatten, trees))
    if not any(flat.surrogates for flat in flats):
        return None
    by_split = [flat.surrogates.get(i) for flat in flats for i in flat.width.nonzero()[0].tolist()]
    tests = list(chain.from_iterable(filter(None, by_split)))
    cuts = [test for test in tests if isinstance(test, Cut)]
    return records.SurrogateColumns(
        count=packed([_NONE if own is None else len(own) for own in by_split]),
        feature=packed([schema.positions[test.feature] for test in tests]),
        grouping=packed([_NONE if isinstance(t, Cut) else numbering.of(t) for t in tests]),
        threshold=packed([cut.threshold for cut in cuts]),
        children=packed([(cut.below, cut.above) for cut in cuts]),
    )


def _terms_record(trees: Sequence[Tree]) -> records.TermColumns | None:
    flats = list(map(flatten, trees))
    if not (terms := [flat.terms for flat in flats if flat.terms]):
        return None
    sizes = [flat.terms.sizes if flat.terms else np.zeros(len(flat), np.int64) for flat in flats]
    is_split = np.concatenate([flat.width > 0 for flat in flats])
    return records.TermColumns(
        count=packed(np.concatenate(sizes)[is_split]),
        feature=packed(np.concatenate([own.columns for own in terms])),
        coefficient=packed(np.concatenate([own.coefficients for own in terms])),
    )


def _groupings_record(groupings: Sequence[Grouping], schema: Schema) -> records.Groupings:
    groups = coded_groups(groupings, schema)
    return records.Groupings(
        count=len(groupings),
        feature=packed([schema.positions[grouping.feature] for grouping in groupings]),
        width=packed(groups.width),
        size=packed(groups.size),
        levels=packed(groups.codes),
    )


class _Groupings(NamedTuple):
    """The distinct groupings. Each has so many `empty` groups, the last of them at `last_empty`."""

    asked: list[Grouping]
    column: Ints
    width: Ints
    empty: Ints
    last_empty: Ints


class Splits(NamedTuple):
    """The fields of a `FlatTree` that say what is asked, for the nodes of all trees end to end.

    The questions and the surrogates come with the rising numbers of their nodes.
    """

    column: Any
    missing: Any
    threshold: Floats
    neighbours: Floats
    questions: tuple[Ints, list[Question]]
    surrogates: tuple[Ints, list[tuple[Surrogate, ...]]]
    terms: Terms | None


def read_splits(record: records.Splits, width: Ints, schema: Schema, node_place: Place) -> Splits:
    """Check all that the constructors of nodes would, as kernels index by these numbers."""
    (at,) = width.nonzero()
    size, width = len(width), width[at]

    def place(split: int) -> str:
        return node_place(at[split])

    groupings = _read_groupings(record.groupings, schema)
    column, grouping, threshold = _read_questions(record, "splits", width, groupings, schema, place)
    is_cut = grouping == _NONE
    require(~is_cut | (width == 2), place, "a split on a threshold must have two children")
    cuts = at[is_cut]
    neighbours = floats(record.neighbours, "splits.neighbours", len(cuts), 2)

    count, surrogates = np.full(len(at), _NONE), list[tuple[Surrogate, ...]]()
    if record.surrogates:
        count, surrogates = _read_surrogates(record.surrogates, width, groupings, schema, place)
    has_surrogates = count != _NONE
    missing = whole(record.missing, "splits.missing", len(at))
    require(
        within(missing, 0, width) | (missing == np.where(has_surrogates, STOPS, FRACTIONAL)),
        place,
        f"'missing' must be one of its children, or {FRACTIONAL}, or with surrogates {STOPS}",
    )

    # Only the child that takes the missing values may have no level.
    unreachable = "it has an empty group that no row can reach"
    taker = np.where(has_surrogates, _NONE, missing)
    (grouped,) = (~is_cut).nonzero()
    own = grouping[grouped]
    allowed = (groupings.empty[own] == 1) & (groupings.last_empty[own] == taker[grouped])
    require((groupings.empty[own] == 0) | allowed, lambda i: place(grouped[i]), unreachable)
    if any(feature.kind == "ordered" for feature in schema.features):
        is_ordered = np.array([feature.kind == "ordered" for feature in schema.features])
        levels = _level_counts(schema)[column[is_cut]]
        has_higher = (threshold < levels - 1) | (taker[is_cut] == 1)
        reached = (levels > 0) & (threshold >= 0) & has_higher
        require(~is_ordered[column[is_cut]] | reached, lambda i: node_place(cuts[i]), unreachable)

    terms = None
    if record.terms:
        by_split = _read_terms(record.terms, column, schema, place)
        split_of_node = np.full(size, -1)
        split_of_node[at] = np.arange(len(at))
        terms = by_split.take(split_of_node)

    splits = Splits(
        column=np.zeros(size, np.uint32),
        missing=np.zeros(size, np.int32),
        threshold=np.full(size, np.inf),
        neighbours=np.full((size, 2), np.inf),
        questions=(at[grouped], list(map(groupings.asked.__getitem__, own.tolist()))),
        surrogates=(at[has_surrogates], surrogates),
        terms=terms,
    )
    splits.column[at], splits.missing[at] = column, missing
    splits.threshold[cuts] = threshold
    splits.neighbours[cuts, 0], splits.neighbours[cuts, 1] = neighbours.T
    return splits


def _level_counts(schema: Schema) -> Ints:
    return np.array([len(feature.levels) for feature in schema.features], np.int64)


def _read_features(
    array: records.Array, where: str, count: int, schema: Schema, place: Place
) -> Ints:
    column = whole(array, f"{where}.feature", count)
    known = len(schema.features)
    require(within(column, 0, known), place, f"'feature' must be one of the {known:,} features")
    return column


def _read_questions(
    record: records.Questions,
    where: str,
    width: Ints,
    groupings: _Groupings,
    schema: Schema,
    place: Place,
) -> tuple[Ints, Ints, Floats]:
    """Return each question's column and grouping, and the thresholds of those that have none."""
    column = _read_features(record.feature, where, len(width), schema, place)
    grouping = whole(record.grouping, f"{where}.grouping", len(width))
    count = len(groupings.asked)
    fault = f"'grouping' must be {_NONE}, or one of the {count:,} groupings"
    require(within(grouping, _NONE, count), place, fault)

    (grouped,) = (grouping != _NONE).nonzero()
    own = grouping[grouped]
    require(
        (groupings.column[own] == column[grouped]) & (groupings.width[own] == width[grouped]),
        lambda i: place(grouped[i]),
        "its grouping must be of its feature, with a group for each child",
    )

    (cuts,) = (grouping == _NONE).nonzero()
    threshold = floats(record.threshold, f"{where}.threshold", len(cuts))
    require(~np.isnan(threshold), lambda i: place(cuts[i]), "its threshold must be a number")
    # A split may cut the positions of ordered levels, but a surrogate lists them.
    needs_groups = ("nominal",) if isinstance(record, records.Splits) else ("nominal", "ordered")
    can_cut = np.array([feature.kind not in needs_groups for feature in schema.features], bool)
    require(can_cut[column[cuts]], lambda i: place(cuts[i]), "its feature needs groups of levels")
    return column, grouping, threshold


def _read_groupings(record: records.Groupings, schema: Schema) -> _Groupings:
    where = "splits.groupings"
    place = f"{where}[{{}}]".format
    features = schema.features
    column = _read_features(record.feature, where, record.count, schema, place)
    has_levels = np.array([feature.is_categorical for feature in features], bool)
    require(has_levels[column], place, "its feature needs a threshold")
    width = lengths(record.width, f"{where}.width", place, record.count, least=2)
    group_place = of_owner(place, width)
    size = lengths(record.size, f"{where}.size", group_place, int(width.sum()))
    codes = whole(record.levels, f"{where}.levels", int(size.sum()))

    owner_of_group = np.arange(record.count).repeat(width)
    owner = owner_of_group.repeat(size)
    counts = _level_counts(schema)
    level_place = of_owner(group_place, size)
    require(within(codes, 0, counts[column][owner]), level_place, "its feature lacks that level")
    in_order = np.sort(owner * counts.max(initial=0) + codes)
    require(np.diff(in_order) > 0, level_place, "it has a level more than once")

    all_levels = np.fromiter(chain.from_iterable(f.levels for f in features), object)
    levels = tuple(all_levels[starts_of(counts)[column][owner] + codes].tolist())
    groups = tuple([levels[start:stop] for start, stop in pairwise(starts_of(size).tolist())])
    starts = starts_of(width)
    asked = [
        trusted_grouping(features[own].name, groups[start:stop])
        for own, (start, stop) in zip(column.tolist(), pairwise(starts.tolist()), strict=True)
    ]
    (empty,) = (size == 0).nonzero()
    lacking = owner_of_group[empty]
    last_empty = np.zeros(record.count, np.int64)
    last_empty[lacking] = empty - starts[lacking]
    return _Groupings(asked, column, width, np.bincount(lacking, None, record.count), last_empty)


def _read_terms(
    record: records.TermColumns, column: Ints, schema: Schema, split_place: Place
) -> Terms:
    """Return a sum for each split, given the `column` that each names."""
    where = "splits.terms"
    sizes = lengths(record.count, f"{where}.count", split_place, len(column))
    place = of_owner(lambda split: f"a term of {split_place(split)}", sizes)
    columns = _read_features(record.feature, where, int(sizes.sum()), schema, place)
    is_number = np.array([feature.kind == "number" for feature in schema.features], bool)
    require(is_number[columns], place, "its feature must be a number")
    in_order = np.sort(np.arange(len(sizes)).repeat(sizes) * len(is_number) + columns)
    require(np.diff(in_order) > 0, place, "its sum has a feature more than once")
    coefficients = floats(record.coefficient, f"{where}.coefficient", len(columns))
    is_usable = np.isfinite(coefficients) & (coefficients != 0)
    require(is_usable, place, "its coefficient must be finite and not 0")
    starts = starts_of(sizes)
    (sums,) = sizes.nonzero()
    fault = "its feature must be that of its first term"
    require(column[sums] == columns[starts[sums]], lambda i: split_place(sums[i]), fault)
    return Terms(starts, columns, coefficients)


def _read_surrogates(
    record: records.SurrogateColumns,
    width: Ints,
    groupings: _Groupings,
    schema: Schema,
    split_place: Place,
) -> tuple[Ints, list[tuple[Surrogate, ...]]]:
    """Return each split's count of surrogates, and the surrogates of those that have a count."""
    where = "splits.surrogates"
    count = lengths(record.count, f"{where}.count", split_place, len(width), least=_NONE)
    sizes = count.clip(0)
    place = of_owner(lambda split: f"a surrogate of {split_place(split)}", sizes)
    whole(record.feature, f"{where}.feature", int(sizes.sum()))  # before so many are allocated
    width = width.repeat(sizes)
    column, grouping, threshold = _read_questions(record, where, width, groupings, schema, place)
    (cuts,) = (grouping == _NONE).nonzero()
    children = whole(record.children, f"{where}.children", len(cuts), 2)
    fits = within(children, 0, width[cuts, None])
    require(fits, lambda i: place(cuts[i]), "it must lead to the split's children")

    sides = zip(threshold.tolist(), *children.T.tolist(), strict=True)
    tests = (
        _threshold_surrogate(schema.features[own].name, *next(sides), None)
        if number == _NONE
        else _nominal_surrogate(schema.features[own].name, groupings.asked[number].groups)
        for own, number in zip(column.tolist(), grouping.tolist(), strict=True)
    )
    return count, [tuple(islice(tests, size)) for size in count[count != _NONE].tolist()]
