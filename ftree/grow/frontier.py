"""A depth of a tree whose rows are in memory: its roots, its cells, and the depth below it."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.arrays import starts_of
from ftree.conventions import TIE, Floats, Ints, Mask
from ftree.data import RowFunction, Table
from ftree.grow.descent import children_of, decisions
from ftree.grow.holding import Sort, SortedColumns, make_cells, with_sums
from ftree.grow.merging import EqualRows, find_equal_rows
from ftree.grow.surrogates import place_by_surrogates
from ftree.kernels import branches, crowding
from ftree.kernels.cells import Cells, Statistics
from ftree.kernels.draws import draw_columns, mix
from ftree.kernels.members import Members, Weighing, spread
from ftree.kernels.sorting import Columns, partition, presort
from ftree.objectives.totals import add_up
from ftree.search import vectors
from ftree.search.entries import Entries
from ftree.search.frontier import Frontier, Pairs
from ftree.search.growth import Growth, Source
from ftree.search.linears import Linears
from ftree.search.monotonic import bounds_below


class Merged(NamedTuple):
    """What parts merged slots into rows again, with the weights that each root gave those."""

    equal_rows: EqualRows
    weights: Sequence[Floats]


class _Made(NamedTuple):
    """The cells of the entries with these numbers."""

    entry: Ints
    cells: Cells


@attrs.frozen(eq=False, slots=False, kw_only=True)
class RowFrontier(Frontier):
    """`targets` holds each slot's classes or centred numbers. Unless it has only `whole_rows`, some
    slots hold fractions of rows. Whatever a pipeline may never ask for is worked out on demand."""

    targets: NDArray[Any]
    merged: Merged | None
    whole_rows: bool
    sorted_columns: SortedColumns
    _statistics: dict[object, Statistics] = attrs.field(factory=dict, init=False)
    _vectors: dict[int, Floats] = attrs.field(factory=dict, init=False)
    _made: dict[object, _Made] = attrs.field(factory=dict, init=False)

    @cached_property
    def members(self) -> Members:
        if self.merged is None:
            return self.slots
        return self.merged.equal_rows.unmerged(self.slots, self.root, self.merged.weights)

    @property
    def has_gaps(self) -> bool:
        table = self.growth.table
        may_cancel = self.linears is not None  # as infinities do in a sum
        return may_cancel or len(table.complete) < len(table.schema.features)

    def with_linears(self, linears: Linears, entries: Pairs) -> Self:
        wider = super().with_linears(linears, entries)
        vars(wider)["_made"] = {}  # as the entries have new numbers
        return wider

    @cached_property
    def impure(self) -> Mask:
        if self.growth.statistics is None:
            return self.totals.vary(targets=self.targets.shape[1])
        stats = self.statistics()
        begins = self.slots.starts[:-1]
        each = stats.amounts / stats.weight[:, None]
        low, high = np.minimum.reduceat(each, begins), np.maximum.reduceat(each, begins)
        return np.asarray((high - low > 1e-15 * np.abs(high)).any(1))

    @cached_property
    def open(self) -> Mask:
        return self.impure if self.whole_rows else self.impure & (self._count_rows() >= 1 - TIE)

    def _count_rows(self) -> Floats:
        """Add up each node's fractions, where a whole row is at least 1 however light it is."""
        growth, slots = self.growth, self.slots
        if growth.unweighted and growth.class_weights is None:
            return self.totals.weight
        return np.add.reduceat(slots.weight / growth.one_row[slots.rows], slots.starts[:-1])

    def columns_at(self, nodes: Ints) -> Ints:
        growth = self.growth
        if not growth.drawn or self.seeds is None:
            return super().columns_at(nodes)
        given = growth.ranks.of, self.slots, nodes, self.seeds
        return draw_columns(*given, growth.splittable, growth.drawn)

    def statistics(self, source: Source | None = None) -> Statistics:
        source = source or self.growth.source
        if (key := _key(source)) not in self._statistics:
            self._statistics[key] = self._statistics_of(source)
        return self._statistics[key]

    def _statistics_of(self, source: Source) -> Statistics:
        slots = self.slots
        match source:
            case "target":
                return vectors.of_target(self.growth.table, slots.weight, self.targets)
            case "target deviations":
                return vectors.of_deviations(slots.weight, self.targets, self.totals.squares)
            case "spread":
                return vectors.spread_of(self.statistics(), slots)
            case "spread deviations":
                return vectors.deviations_of(self.statistics(), slots)
            case "rows":
                return Statistics.of_weights(self.members.weight)
        return vectors.of_function(self._unweighted(source), self.members.weight)

    def vectors(self, function: RowFunction) -> Floats:
        if (key := id(function)) not in self._vectors:
            self._vectors[key] = self._unweighted(function)
        return self._vectors[key]

    def _unweighted(self, function: RowFunction) -> Floats:
        return vectors.unweighted(function, self.growth.table, self.members)

    def cells(self, entry: Ints, source: Source | None) -> Cells:
        if source is None:
            for made in self._made.values():
                if (found := self._among(made, entry)) is not None:
                    return found
            source = self._likeliest_source()
        key = _key(source)
        if key not in self._made or (found := self._among(self._made[key], entry)) is None:
            found = self._made_anew(entry, source)
            self._made[key] = _Made(entry, found)
        return found

    def _likeliest_source(self) -> Source:
        """Return that of the cells which a search will probably want."""
        if self.growth.statistics is not None:
            return "rows"
        return "target" if self.growth.table.classes else "target deviations"

    def _among(self, made: _Made, entry: Ints) -> Cells | None:
        """Return some entries' cells, if they are all among those that were made."""
        if entry is made.entry:
            return made.cells
        if len(made.entry) == len(self.entries.node):
            return made.cells.take(entry)
        places = made.entry.searchsorted(entry)
        are_there = not np.count_nonzero(made.entry.take(places, mode="clip") != entry)
        return made.cells.take(places) if are_there else None

    def _made_anew(self, entry: Ints, source: Source) -> Cells:
        stats = self.statistics(source)
        members = self.holding(source)
        for made in self._made.values():
            only_slots = made.cells.rows is members.rows and not len(made.cells.counted)
            if only_slots and (found := self._among(made, entry)) is not None:
                return found._replace(stats=stats)
        node, column = self.entries
        if len(entry) < len(node):
            node, column = node[entry], column[entry]
        if self.linears is None:
            return self._of_table(members, node, column, stats)
        plain = column < self.linears.first
        cells = self._of_table(members, node[plain], column[plain], stats)
        return with_sums(cells, self.linears, members, node, column)

    def _of_table(self, members: Members, node: Ints, column: Ints, stats: Statistics) -> Cells:
        growth = self.growth
        unranked = self.sorted_columns.holding(self.open, node, column)
        given = growth, unranked, members, node, column
        if growth.directions is None:
            return make_cells(*given, stats, self.totals.counts)
        # Monotonic cuts are found from single slots, so none may be counted.
        return make_cells(*given, self.statistics("rows"), self.totals.counts)._replace(stats=stats)

    def descend(self, chosen: Entries) -> "RowFrontier":
        growth = self.growth
        # A sum has no ranks that would lead from the cells of single rows to merged slots.
        cells = chosen.cells("target" if self.linears and self.merged else None)
        children = children_of(chosen)
        branch = branches.assign(cells, chosen.node, chosen.tests, chosen.pool, self.slots)
        surrogates = place_by_surrogates(chosen, branch) if growth.missing == "surrogate" else []
        shares_rows = growth.missing == "fractional" and self.has_gaps and bool(cells.lacking.any())
        shares = None
        if shares_rows and crowding.is_crowded(self.slots, branch, children, len(growth.table)):
            given = self.slots, branch, children, growth.table.x, growth.table.weight
            shares = crowding.place_light_fractions(*given, self.depth)
        slots, moves = spread(self.slots, branch, children, shares)  # NOWHERE is SHARED
        sort = None
        if self.sorted_columns.are_kept:
            sort = partial(partition, self.sorted_columns.at(self.open), moves, slots.starts)
        totals, targets = add_up(growth.table, slots)
        made = decisions(chosen, cells, children, surrogates)
        return RowFrontier(
            growth=growth,
            slots=slots,
            totals=totals,
            weighing=Weighing.of(slots, totals.weight) if shares_rows else self.weighing,
            root_weights=self.root_weights,
            depth=self.depth + 1,
            above=made,
            seeds=None if self.seeds is None else mix(self.seeds[made.parents], made.step_to_child),
            bounds=bounds_below(self, made, totals),
            targets=targets,
            merged=self.merged,
            whole_rows=self.whole_rows and not shares_rows,
            sorted_columns=SortedColumns(growth, slots, sort),
        )


def _key(source: Source) -> object:
    return source if isinstance(source, str) else id(source)


def root_frontier(
    growth: Growth, columns: Columns | None = None, rows: Ints | None = None
) -> RowFrontier:
    """Return the root, holding the table or only some `rows` of it, which may repeat.

    Pass the table's sorted, unranked `columns` to grow several trees for the price of one sort.
    """
    table = growth.table
    seeds = [growth.draws.seed] if growth.draws else None
    weight = table.weight if rows is None else weight_of_rows(table, rows)
    if columns is None or weight.all():
        return roots(growth, [weight], seeds, None if columns is None else lambda _: columns)

    def sort(_: object) -> Columns:
        # Choosing rows is a split whose second branch nobody wants.
        left_out = (weight == 0).astype(np.int32)
        both, moves = spread(Members.everyone(table.weight), left_out, np.array([0, 2]))
        kept = partition(columns, moves, both.starts, np.array([True, False]))
        return kept._replace(spans=kept.spans[:1])

    return roots(growth, [weight], seeds, sort)


def shared_columns(growth: Growth) -> Columns | None:
    """Return the sorted columns that `root_frontier` can use for any sample of the table."""
    return presort(growth.table.x, growth.unranked) if len(growth.unranked) else None


def weight_of_rows(table: Table, rows: Ints) -> Floats:
    """Return each row's weight in a sample of some positions, which may repeat."""
    return table.weight * np.bincount(np.arange(len(table))[rows], minlength=len(table))


def roots(
    growth: Growth,
    weights: Sequence[Floats],
    seeds: Sequence[int] | None,
    sort: Sort | None = None,
) -> RowFrontier:
    """Return the roots of several trees, each holding the rows that its `weights` give any."""
    equal_rows = growth.derived(find_equal_rows)
    held = weights if equal_rows is None else map(equal_rows.merged, weights)
    each = list(map(Members.with_weight, held))
    slots = each[0]
    if len(each) > 1:
        slots = Members(
            rows=np.concatenate([own.rows for own in each]),
            weight=np.concatenate([own.weight for own in each]),
            starts=starts_of(np.array([len(own.rows) for own in each])),
        )
    if equal_rows is not None:
        slots = slots._replace(rows=equal_rows.first[slots.rows])
    totals, targets = add_up(growth.table, slots)
    return RowFrontier(
        growth=growth,
        slots=slots,
        totals=totals,
        weighing=Weighing.of(slots, totals.weight),
        root_weights=totals.weight,
        seeds=None if seeds is None else np.array(seeds, np.int64),
        targets=targets,
        merged=None if equal_rows is None else Merged(equal_rows, weights),
        whole_rows=True,
        sorted_columns=SortedColumns(growth, slots, sort),
    )
