"""The fields of the saved format, in the order of the file. One with a default is optional.

Reading and writing go through these records, and tests/saving/test_schema.py makes tree.schema.json
of them. They check JSON's types, and the tree's own constructors check the rest.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

import msgspec
from msgspec import UNSET, Meta, UnsetType

from ftree.display.wording import printable
from ftree.tree.answers import Gives
from ftree.tree.schema import Kind, ReadFrom

R = TypeVar("R", bound="Record")

_LONGEST_MESSAGE = 400


def _one_of(*records: str) -> Meta:
    """Tell the schema of records that differ only by their fields, which msgspec cannot choose."""
    return Meta(extra_json_schema={"oneOf": [{"$ref": f"#/$defs/{name}"} for name in records]})


# `strict_json` has turned {"float": "inf"} into a float before a record sees it.
Number: TypeAlias = Annotated[float, Meta(title="Number")]
Position: TypeAlias = Annotated[int, Meta(ge=0)]
Weight: TypeAlias = Annotated[float, Meta(ge=0)]
Amount: TypeAlias = Position | Weight  # a whole number stays one
Label: TypeAlias = str | bool | int | Number
Groups: TypeAlias = tuple[tuple[Label, ...], ...]
Details: TypeAlias = tuple[tuple[str, float | list[float]], ...]
AnySurrogate: TypeAlias = Annotated[Any, _one_of("ThresholdSurrogate", "NominalSurrogate")]
AnyNode: TypeAlias = Annotated[Any, _one_of("Leaf", "ThresholdSplit", "NominalSplit")]
Nodes: TypeAlias = Annotated[list[AnyNode], Meta(min_length=1)]
Size: TypeAlias = Annotated[int, Meta(ge=1, lt=2**31)]
NumberType: TypeAlias = Literal[
    "uint8", "int8", "uint16", "int16", "int32", "float32", "int64", "float64"
]  # the narrowest first


class Record(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """Optional fields are written only where they apply, which is how the format grows."""


class ThresholdSurrogate(Record):
    """A value up to `threshold` goes to the child `below`, and any other to `above`."""

    feature: str
    threshold: Number
    below: Position
    above: Position


class NominalSurrogate(Record):
    """`groups` holds the levels that go to each child."""

    feature: str
    groups: Groups


class Surrogates(Record):
    """The first test that can place a row decides, or else `otherwise`. At null, the row stops."""

    tests: list[AnySurrogate]
    otherwise: Position | None


MissingRoute: TypeAlias = Position | Literal["fractional"] | Surrogates
Distance: TypeAlias = Annotated[int, Meta(ge=1)]  # so a child comes later, and there is no cycle


class Leaf(Record, kw_only=True):  # so that a split's own fields come before these
    """What every node holds: the summary of its training rows."""

    weight: Weight
    value: Label | tuple[Label, ...]
    counts: tuple[Amount | tuple[Amount, ...], ...]
    risk: float
    shift: tuple[int | float, ...] = ()
    details: Details = ()


class ThresholdSplit(Leaf):
    """A value up to `threshold` goes to the first child. `children` are so many nodes later.

    With `terms`, which are names and coefficients, the value is their sum, added in order. Then
    `feature` only writes that out for a person.
    """

    feature: str
    threshold: Number
    neighbours: tuple[Number, Number] | None
    missing: MissingRoute
    children: tuple[Distance, Distance]
    terms: tuple[tuple[str, float], ...] = ()


class NominalSplit(Leaf):
    """`groups` holds the levels of each child. `children` are so many nodes later."""

    feature: str
    groups: Groups
    missing: MissingRoute
    children: Annotated[tuple[Distance, ...], Meta(min_length=2)]


class LevelOrder(Record):
    """A branch's weight, and the positions of its levels from the commonest to the rarest."""

    weight: Weight
    positions: list[Position]


class Feature(Record):
    """A column. A date is in seconds since 1970. `complete` and `by_frequency` are for printing."""

    name: str
    kind: Kind
    levels: tuple[Label, ...]
    zoned: bool | None = None
    read_from: ReadFrom | None = None
    complete: bool = False
    by_frequency: tuple[LevelOrder, ...] = ()


class Objective(Record):
    """What the values and risks are. Without it: the likeliest class, or the mean."""

    name: str
    settings: dict[str, Any]
    gives: Gives
    names: tuple[str, ...]
    has_risks: bool
    constants: Details = ()


class Array(Record):
    """Little-endian numbers, row by row. Other fields imply the shape.

    With `nonzero`, which has a bit for each number, the highest bit first, `data` omits the zeros.
    """

    type: NumberType
    data: bytes
    nonzero: bytes | None = None


class Bagging(Record):
    """For each tree, a bit for each training row that it has `seen`, the highest bit first.

    `draws[tree, row]` is how often a row counts, each time with its `weight[row]`.
    """

    rows: Annotated[int, Meta(ge=1)]
    checksum: Position
    seen: tuple[bytes, ...]
    draws: Array | None = None
    weight: Array | None = None


class Pool(Record):
    """The forest's own objective and targets, each training row's outcomes, and where it ends.

    `leaves[tree, row]` is the number of a node within that tree.
    """

    objective: Objective
    targets: Annotated[tuple[str, ...], Meta(min_length=1)]
    outcomes: list[tuple[str, Array]]
    leaves: Array
    least: Size
    calibration: Details = ()


class Totals(Record):
    """`[node, target]`, and empty for classes. The objective makes values and risks of these."""

    means: Array
    squares: Array


class DetailColumns(Record):
    """Each node's `count` of details; each detail's position in `names`, and its `length`.

    That is -1 for a single number. The `numbers` of all details lie end to end.
    """

    names: list[str]
    count: Array
    name: Array
    length: Array
    numbers: Array


class Summaries(Record):
    """`value[node, part]`, with a class as its position; `risk[node]`; `shift[node, entry]`."""

    value: Array
    risk: Array
    shift: Array | None = None
    details: DetailColumns | None = None


class NodeColumns(Record):
    """The nodes of trees of these `sizes`, end to end, and each tree's in breadth-first order.

    Each has its `width` in children, a `weight`, `counts` by class, and `totals` or `summaries`.
    """

    sizes: Annotated[list[Size], Meta(min_length=1)]
    width: Array
    weight: Array
    counts: Array
    totals: Totals | None = None
    summaries: Summaries | None = None


class Groupings(Record):
    """So many ways to group a `feature`'s levels, each into `width` groups.

    Each group has a `size`. The positions of the `levels` of all groups lie end to end.
    """

    count: Position
    feature: Array
    width: Array
    size: Array
    levels: Array


class Questions(Record):
    """Each has the position of its `feature` and of its `grouping`, or -1 and a `threshold`."""

    feature: Array
    grouping: Array
    threshold: Array


class SurrogateColumns(Questions):
    """Each split's `count` of surrogates, or -1 if it goes by none, and then all their questions.

    Each threshold has two `children`: for the values up to it, and for the others.
    """

    count: Array
    children: Array


class TermColumns(Record):
    """Each split's `count` of terms, and then each term's `feature` and `coefficient`.

    A split that has any cuts their sum, added in order. Its own feature is that of the first.
    """

    count: Array
    feature: Array
    coefficient: Array


class Splits(Questions):
    """What the nodes with children ask. A threshold on ordered levels is on their positions.

    Each threshold has two `neighbours`, known if they rise. `missing` is a child's position, or -1
    for fractional, or after surrogates -2 to stop.
    """

    neighbours: Array
    missing: Array
    groupings: Groupings
    surrogates: SurrogateColumns | None = None
    terms: TermColumns | None = None


class Forest(Record):
    """A tree holds the levels of the features that it tests, and of those in its `untested`."""

    untested: list[list[str]] | UnsetType = UNSET
    bagging: Bagging | UnsetType = UNSET


class Heading(Record, kw_only=True):
    """What every file has before its nodes."""

    format: Literal["ftree"]
    version: Literal[1, 2]
    targets: Annotated[tuple[str, ...], Meta(min_length=1)]
    classes: tuple[Label | tuple[Label, ...], ...]
    costs: tuple[tuple[Amount, ...], ...] | None
    objective: Objective | UnsetType = UNSET
    row_weight: Annotated[float, Meta(gt=0)] | UnsetType = UNSET
    features: list[Feature]


class TreeFile(Heading, kw_only=True):
    """One tree: the root first, and every other node after its parent."""

    nodes: Nodes


class ForestFile(Heading, kw_only=True):
    """A forest of format 2, with a list of nodes for each tree. It is no longer written."""

    forest: Forest
    nodes: Annotated[list[Nodes], Meta(min_length=1)]


class ColumnsFile(Heading, kw_only=True):
    """A forest, as columns of numbers. The targets and the objective are those of its trees."""

    version: Literal[3]  # type: ignore[assignment]
    forest: Forest
    nodes: NodeColumns
    splits: Splits
    pool: Pool | None = None


_REPEATED = (Leaf, Feature, LevelOrder, Surrogates, ThresholdSurrogate, NominalSurrogate)
SHAPES = [
    {field.name for field in msgspec.structs.fields(kind) if field.required} for kind in _REPEATED
]
"""The required fields of each kind of object that a file may hold many of."""


def read(parsed: Any, kind: type[R]) -> R:
    """Return parsed JSON as a record, or say which field does not fit."""
    try:
        return msgspec.convert(parsed, kind)
    except msgspec.ValidationError as error:
        fault, _, place = str(error).partition(" - at `$.")
        if fault.startswith(("Object contains unknown field", "Invalid enum value")):
            fault += "; if a later ftree wrote it, upgrade"
        raise ValueError(f"{place.removesuffix('`')}: {fault}" if place else fault) from None


def given_fields(record: Record) -> dict[str, Any]:
    """Return a record's fields, but for the optional ones that do not apply."""
    fields = msgspec.structs.asdict(record)
    for name, default in _defaults(type(record)).items():
        if fields[name] == default:
            del fields[name]
    return fields


@cache
def _defaults(kind: type[Record]) -> dict[str, Any]:
    fields = msgspec.structs.fields(kind)
    return {field.name: field.default for field in fields if not field.required}


def written(value: Any) -> Any:
    """Return records in JSON's types. The hook is for subclasses of those, such as NumPy's."""
    return msgspec.to_builtins(value, enc_hook=lambda own: json.loads(json.dumps(own)))


@contextmanager
def located(where: str) -> Iterator[None]:
    """Turn a complaint about the content into a ValueError of one line that starts with `where`."""
    try:
        yield
    except (TypeError, ValueError) as error:
        message = str(error)
        if len(message) > _LONGEST_MESSAGE:
            message = f"{message[: _LONGEST_MESSAGE - 100]} … {message[-100:]}"
        raise ValueError(printable(f"{where}: {message}")) from None
