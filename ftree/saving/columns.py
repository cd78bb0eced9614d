"""A forest's trees as columns of numbers, and back, with no node built on the way.

The nodes of all trees lie end to end, each tree's in the order of its `FlatTree`.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ftree.arrays import starts_of
from ftree.conventions import Floats, Ints, Mask
from ftree.saving import records
from ftree.saving.arrays import Place, floats, lengths, of_owner, packed, require, whole, within
from ftree.saving.built_in import check_summaries
from ftree.saving.questions import read_splits
from ftree.saving.records import located
from ftree.tree import Answer, Details, FlatTree, SummaryArrays, Tree, flatten
from ftree.tree.details import NO_DETAILS

if TYPE_CHECKING:
    from ftree.objectives.summaries import ClosedForm

T = TypeVar("T")

_NUMBER = -1
"""In place of the length of a detail that is no list."""


def nodes_record(trees: Sequence[Tree]) -> records.NodeColumns:
    flats = list(map(flatten, trees))
    weight = np.concatenate([flat.weight for flat in flats])
    counts = np.concatenate([flat.counts for flat in flats])
    answer = trees[0].answer
    record = records.NodeColumns(
        sizes=list(map(len, flats)),
        width=packed(np.concatenate([flat.width for flat in flats])),
        weight=packed(weight),
        counts=packed(counts),
    )
    if _follow_from_totals(trees) and _add_up(counts, weight, answer).all():
        totals: list[Any] = [flat.rows for flat in flats]
        record.totals = records.Totals(
            means=packed(np.concatenate([own.means for own in totals])),
            squares=packed(np.concatenate([own.squares for own in totals])),
        )
        return record
    for i, flat in enumerate(flats):
        _check_built_in(flat.summaries, trees[0], i)
    is_shifted = any(flat.summaries.shift is not None for flat in flats)
    record.summaries = records.Summaries(
        value=packed(np.concatenate([flat.choices for flat in flats])),
        risk=packed(np.concatenate([flat.risk for flat in flats])),
        shift=packed(np.concatenate([flat.shift for flat in flats])) if is_shifted else None,
        details=_details_record(list(chain.from_iterable(flat.details for flat in flats))),
    )
    return record


def _closed_form(tree: Tree) -> "ClosedForm | None":
    """Return what makes summaries of totals, for the objectives whose files may hold only those."""
    if tree.objective.name not in ("usual", "probabilities"):
        return None
    from ftree.objectives.recorded import objective_of  # which loading one tree need not import
    from ftree.objectives.summaries import closed_form

    objective = objective_of(tree)
    return closed_form(objective) if objective.task in (None, tree.task) else None


def _follow_from_totals(trees: Sequence[Tree]) -> bool:
    """Tell whether loading would make of their totals the very summaries that they have."""
    form = _closed_form(trees[0])
    return form is not None and all(
        not isinstance(flat.rows, SummaryArrays)
        and getattr(flat.summarise, "__self__", None) == form
        and flat.answer == trees[0].answer
        for flat in map(flatten, trees)
    )


def _add_up(counts: Floats, weight: Floats, answer: Answer) -> Mask:
    """Mark the nodes whose counts add up to their weight, by which totals are divided."""
    if not answer.classes:
        return np.ones(len(weight), bool)
    first = answer.by_class(counts)[0]
    with np.errstate(over="ignore"):
        return np.asarray(np.abs(first @ np.ones(first.shape[1]) - weight) <= 1e-9 * weight)


def _details_record(by_node: Sequence[Details]) -> records.DetailColumns | None:
    if not any(by_node):
        return None
    entries = [entry for details in by_node for entry in details.items()]
    names = {name: i for i, name in enumerate(dict.fromkeys(name for name, _ in entries))}
    return records.DetailColumns(
        names=list(names),
        count=packed(list(map(len, by_node))),
        name=packed([names[name] for name, _ in entries]),
        length=packed([_NUMBER if isinstance(own, float) else len(own) for _, own in entries]),
        numbers=packed(np.hstack([own for _, own in entries])),
    )


def _check_built_in(rows: SummaryArrays, like: Tree, number: int) -> None:
    details = rows.details or ()
    check_summaries(like.objective, rows.weight[0], rows.risk, details, f"nodes[{number}]")


def read_trees(nodes: records.NodeColumns, splits: records.Splits, like: Tree) -> list[FlatTree]:
    """Return the trees, which all have the classes, schema and objective of the one `like` them."""
    starts = starts_of(np.array(nodes.sizes))

    def place(node: int) -> str:
        tree = starts.searchsorted(node, "right") - 1
        return f"nodes[{tree}][{node - starts[tree]}]"

    width = _read_widths(nodes.width, starts, place)
    asked = read_splits(splits, width, like.schema, place)
    rows, summarise = _read_rows(nodes, like, len(width), place)
    width = width.astype(np.min_scalar_type(-int(width.max()) - 1))
    each = zip(
        pairwise(starts.tolist()),
        _by_tree(*asked.questions, starts),
        _by_tree(*asked.surrogates, starts),
        strict=True,
    )
    flats: list[FlatTree] = []
    for (start, stop), questions, surrogates in each:
        own = slice(start, stop)
        own_rows = rows._make(None if column is None else column[own] for column in rows)
        if isinstance(own_rows, SummaryArrays):
            _check_built_in(own_rows, like, len(flats))
        flat = FlatTree(
            answer=like.answer,
            schema=like.schema,
            width=width[own],
            column=asked.column[own],
            missing=asked.missing[own],
            neighbours=asked.neighbours[own],
            stated=asked.threshold[own],
            questions=questions,
            surrogates=surrogates,
            rows=own_rows,
            summarise=summarise,
        )
        if asked.terms:
            flat = flat.with_terms(asked.terms.take(np.arange(start, stop)))
        flats.append(flat)
    return flats


def _by_tree(nodes: Ints, items: Sequence[T], starts: Ints) -> Iterator[dict[int, T]]:
    """Yield each tree's items, by the numbers that their nodes have within it."""
    runs = pairwise(nodes.searchsorted(starts).tolist())
    for root, (start, stop) in zip(starts[:-1], runs, strict=True):
        yield dict(zip((nodes[start:stop] - root).tolist(), items[start:stop], strict=True))


def _read_widths(array: records.Array, starts: Ints, place: Place) -> Ints:
    width = lengths(array, "nodes.width", place, int(starts[-1]))
    require(width != 1, place, "a split must have two or more children")
    # After each node, so many of its tree's have been announced as children and are yet to come.
    change = width - 1
    change[starts[:-1]] += 1
    awaited = change.cumsum()
    is_last = np.zeros(len(width), bool)
    is_last[starts[1:] - 1] = True
    fault = "up to here, the widths do not make one tree of its size"
    require((awaited == 0) == is_last, place, fault)
    return width


def _read_rows(nodes: records.NodeColumns, like: Tree, size: int, place: Place) -> tuple[Any, Any]:
    """Return the `rows` and the `summarise` of a `FlatTree`."""
    answer = like.answer

    def numbers(array: records.Array, where: str, *shape: int, signed: bool = True) -> Floats:
        found = floats(array, f"nodes.{where}", size, *shape)
        name = where.rpartition(".")[2]
        if signed:
            require(np.isfinite(found), place, f"{name!r} must be finite")
        else:
            require(within(found, 0, np.inf), place, f"{name!r} must be finite and at least 0")
        return found

    weight = numbers(nodes.weight, "weight", signed=False)
    counts = numbers(nodes.counts, "counts", answer.class_count, signed=False)
    parts = len(answer.parts)
    with located("objective"):
        form = _closed_form(like) if nodes.totals else None
    if nodes.totals and form and not nodes.summaries:
        from ftree.objectives.totals import Totals

        require(_add_up(counts, weight, answer), place, "'counts' must add up to 'weight'")
        targets = 0 if answer.classes else parts
        means = numbers(nodes.totals.means, "totals.means", targets)
        squares = numbers(nodes.totals.squares, "totals.squares", targets, signed=False)
        return Totals(weight, counts, means, squares), form.summarise
    if nodes.totals or not (given := nodes.summaries):
        raise ValueError(
            "nodes must have 'summaries', or for classes and means 'totals' in their place"
        )
    choices: Any
    if answer.classes:
        choices = whole(given.value, "nodes.summaries.value", size, parts)
        widths = [part.width for part in answer.classes]
        require(within(choices, 0, widths), place, "'value' must be one of the classes")
    else:
        choices = numbers(given.value, "summaries.value", parts)
    risk = numbers(given.risk, "summaries.risk")
    shift = numbers(given.shift, "summaries.shift", answer.width) if given.shift else None
    details = _read_details(given.details, size, place) if given.details else None
    return SummaryArrays(weight, choices, counts, risk, shift, details), None


def _read_details(record: records.DetailColumns, size: int, node_place: Place) -> list[Details]:
    where = "nodes.summaries.details"
    count = lengths(record.count, f"{where}.count", node_place, size)
    place = of_owner(node_place, count)
    name = whole(record.name, f"{where}.name", int(count.sum()))
    require(within(name, 0, len(record.names)), place, "a detail must have one of the 'names'")
    length = lengths(record.length, f"{where}.length", place, len(name), least=_NUMBER)
    sizes = np.where(length == _NUMBER, 1, length)
    numbers = floats(record.numbers, f"{where}.numbers", int(sizes.sum()))
    require(np.isfinite(numbers), of_owner(place, sizes), "its details must be finite")
    each = zip(name.tolist(), starts_of(sizes)[:-1].tolist(), length.tolist(), strict=True)
    entries = (
        (record.names[own], numbers[start] if n == _NUMBER else numbers[start : start + n])
        for own, start, n in each
    )
    return [Details(islice(entries, n)) if n else NO_DETAILS for n in count.tolist()]
