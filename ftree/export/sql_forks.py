"""A tree's splits in SQL: the arms of a CASE, and sums for the rows that splits divide."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from operator import mul
from typing import TypeAlias, assert_never

import attrs
import numpy as np

from ftree.conventions import Floats, first_best
from ftree.export.sql_dialects import Column, Dialect, number
from ftree.tree import Cut, Grouping, Label, Question, Split, Tested
from ftree.tree.nodes import shares

_TERMS = 8  # in one pair of parentheses
_FACTORS = 64
_LONGEST_REPEATED = 200  # characters of a condition
_NESTED_CASES = 8  # SQLite's parser has room for about 15

_Tiers: TypeAlias = defaultdict[int, list[list[str]]]
"""The terms of a sum, each a list of factors, by how deeply their parentheses nest."""


def case(arms: Iterable[tuple[str, str]], depth: int = 0) -> str:
    """Return a CASE of conditions and results. The last result is its ELSE."""
    *tried, (_, last) = arms
    line = "\n" + "  " * depth
    whens = "".join(f"{line}  WHEN {condition} THEN {result}" for condition, result in tried)
    return f"CASE{whens}{line}  ELSE {last}{line}END" if tried else last


@attrs.frozen
class Fork:
    """A split in SQL. A row that no question can place goes to the child `otherwise`, if any."""

    split: Split
    columns: Mapping[Tested, Column]
    dialect: Dialect
    otherwise: int | None

    @classmethod
    def of(cls, split: Split, columns: Mapping[Tested, Column], dialect: Dialect) -> "Fork":
        otherwise = None if split.last_resort == "fractional" else split.last_resort
        return cls(split, columns, dialect, otherwise)

    def undivided(self) -> "Fork":
        """Return a fork that sends a row it cannot place to its heaviest child, as `apply` does."""
        if self.otherwise is not None:
            return self
        weights = np.array([child.summary.weight for child in self.split.children])
        return attrs.evolve(self, otherwise=int(first_best(weights)))

    @property
    def divides(self) -> bool:
        return self.otherwise is None and self.split.missing == "fractional"

    @cached_property
    def parts(self) -> Sequence[float]:
        """Each child's share of a row that goes whole to none."""
        return shares(self.split) if self.divides else [0.0] * len(self.split.children)

    @cached_property
    def ways(self) -> range:
        """The positions of all its children."""
        return range(len(self.split.children))

    @property
    def has_surrogates(self) -> bool:
        return len(self.split.questions) > 1

    def pick(self, results: Mapping[int, str], unplaced: str) -> str:
        """Return the result for the child that a row goes to, or `unplaced` if there is none.

        A row that goes to a child which has no result may get any.
        """
        arms = (arm for asked in self.split.questions for arm in self._arms(asked, results))
        whens = " ".join(f"WHEN {condition} THEN {result}" for condition, result in arms)
        last = unplaced if self.otherwise is None else results.get(self.otherwise, unplaced)
        return f"CASE {whens} ELSE {last} END"

    def share(self, block: range, within: range) -> str:
        """Return the share that some children get of what a wider range of them gets of a row."""
        whole = sum(self.parts[k] for k in within)
        part = sum(self.parts[k] for k in block) / whole if whole else 0.0
        return self.pick({k: "1" if k in block else "0" for k in within}, number(part))

    def goes_to(self, block: range, within: range) -> str:
        """Return the condition that a row, which goes whole to one of `within`, goes to a block.

        Only under surrogates may the block have several children.
        """
        if self.has_surrogates:
            return f"{self.share(block, within)} = 1"
        (child,) = block
        column = self.columns[self.split.feature]
        match question := self.split.question:
            case Cut(threshold=threshold):
                below, above, _ = self.dialect.sides(column, threshold)
                own, other = (above, below) if child else (below, above)
                return f"({other}) IS NOT TRUE" if child == self.otherwise else own
            case Grouping(groups=groups):
                if child != self.otherwise:
                    return self.dialect.among(column, groups[child])
                others = [level for i, group in enumerate(groups) if i != child for level in group]
                return f"({self.dialect.among(column, others)}) IS NOT TRUE"
            case _:
                assert_never(question)

    def is_unplaced(self) -> str:
        """Return the condition that no question can place a row, where there is no `otherwise`."""
        if self.has_surrogates:
            return f"{self.share(self.ways, self.ways)} = 0"
        column = self.columns[self.split.feature]
        match question := self.split.question:
            case Cut(threshold=threshold):
                return _unknown(self.dialect.sides(column, threshold).known)
            case Grouping():
                return f"({self.dialect.among(column, list(question.levels()))}) IS NOT TRUE"
            case _:
                assert_never(question)

    def _arms(self, question: Question, results: Mapping[int, str]) -> list[tuple[str, str]]:
        column = self.columns[question.feature]
        match question:
            case Cut(threshold=threshold, below=below, above=above):
                sides = self.dialect.sides(column, threshold)
                arms = (sides.below, below), (sides.known, above)
                return [(condition, results[k]) for condition, k in arms if k in results]
            case Grouping(groups=groups):
                levels: defaultdict[str, list[Label]] = defaultdict(list)
                for k, result in results.items():
                    levels[result] += groups[k]
                return [(self.dialect.among(column, own), result) for result, own in levels.items()]
            case _:
                assert_never(question)


def _unknown(known: str) -> str:
    cell = known.removesuffix(" IS NOT NULL")
    return f"({known}) IS NOT TRUE" if cell == known else f"{cell} IS NULL"


def _blocks(ways: range, most: int = _TERMS) -> Iterator[range]:
    """Deal children into a few blocks, so that each is told from a few others and not from all."""
    size = -(-len(ways) // most)
    return (ways[i : i + size] for i in range(0, len(ways), size))


@attrs.frozen
class Forks:
    """The SQL for each node of a flat tree, and the numbers of its children."""

    forks: list[Fork | None]
    children: Sequence[range]

    @property
    def divides(self) -> bool:
        return any(fork and fork.divides for fork in self.forks)

    @cached_property
    def sizes(self) -> list[int]:
        """The number of nodes in each subtree."""
        sizes = [1] * len(self.forks)
        for i in reversed(range(len(sizes))):
            sizes[i] += sum(sizes[child] for child in self.children[i])
        return sizes

    def arms(
        self, answers: list[str], node: int = 0, ways: range | None = None, depth: int = 0
    ) -> list[tuple[str, str]]:
        """Return the arms of a CASE for the rows that go these `ways` from a node (None for any).

        They give NULL for a row that is divided. Arms are tried in order, so the last child of a
        split needs no condition. Putting the largest subtree last leaves no arm with more than
        about log2(leaves) conditions. A long one is not repeated for each leaf: it gets a CASE.
        """
        arms = []
        pending: list[tuple[int, range | None, tuple[str, ...]]] = [(node, ways, ())]
        while pending:
            i, ways, asked = pending.pop()
            if ways is not None and len(ways) == 1:
                pending.append((self.children[i][ways[0]], None, asked))
                continue
            if (fork := self.forks[i]) is None:
                arms.append((asked, answers[i]))
                continue
            if ways is None and fork.otherwise is None:
                answer = "NULL" if fork.divides else answers[i]
                arms.append(((*asked, fork.is_unplaced()), answer))
            ways = ways or fork.ways
            *earlier, last = self._smallest_first(i, fork, ways)
            pending.append((i, last, asked))
            for block in reversed(earlier):
                condition = fork.goes_to(block, ways)
                if len(condition) > _LONGEST_REPEATED and depth < _NESTED_CASES:
                    inner = case(self.arms(answers, i, block, depth + 1), depth + 1)
                    arms.append(((*asked, condition), inner))
                else:
                    pending.append((i, block, (*asked, condition)))
        return [(" AND ".join(asked), answer) for asked, answer in arms]

    def _smallest_first(self, node: int, fork: Fork, ways: range) -> list[range]:
        """Without surrogates a child's condition names only its own levels, so needs no block."""

        def rank(block: range) -> tuple[int, bool]:
            size = sum(self.sizes[self.children[node][k]] for k in block)
            return size, fork.otherwise in block

        return sorted(_blocks(ways, _TERMS if fork.has_surrogates else len(ways)), key=rank)

    def weighted_sum(self, values: Floats) -> str:
        """Return the sum over the nodes where a row ends of its share there times their value.

        Every few terms are put in parentheses, to share the factors of the splits above them.
        That keeps the text short, and its nesting far below what SQLite can parse.
        """
        sums: dict[int, _Tiers] = {}
        at_leaves = np.where([fork is None for fork in self.forks], values, 0).tolist()
        for i in reversed(range(len(self.forks))):
            if (fork := self.forks[i]) is None:
                continue
            children = self.children[i]
            sums[i] = _shared(fork, fork.ways, [sums.pop(c, _Tiers(list)) for c in children])
            ends = [at_leaves[child] for child in children]
            unplaced = sum(map(mul, fork.parts, ends)) if fork.divides else float(values[i])
            if unplaced or any(ends):
                own = fork.pick(dict(enumerate(map(number, ends))), number(unplaced))
                _add(sums[i], 0, [[own]])
        return _sum(chain.from_iterable(sums[0].values())) or "0"


def _shared(fork: Fork, ways: range, sums: list[_Tiers]) -> _Tiers:
    """Return the sums under some children, each times its share of what those get of a row."""
    if len(ways) == 1:
        return sums[ways[0]]
    tiers = _Tiers(list)
    for block in _blocks(ways):
        for tier, terms in _shared(fork, block, sums).items():
            factor = fork.share(block, ways)
            for term in terms:
                term.append(factor)
            _add(tiers, tier, terms)
    return tiers


def _add(tiers: _Tiers, tier: int, terms: list[list[str]]) -> None:
    """Add terms to a tier. A full one moves up as a single term, as a counter carries a digit."""
    tiers[tier] += terms
    while len(tiers[tier]) >= _TERMS:
        tiers[tier + 1].append([f"({_sum(tiers.pop(tier))})"])
        tier += 1


def _sum(terms: Iterable[list[str]]) -> str:
    return "\n  + ".join(_product(*term) for term in terms)


def _product(body: str, *factors: str) -> str:
    if len(factors) > _FACTORS:
        starts = range(0, len(factors), _FACTORS)
        factors = tuple(f"({' * '.join(factors[i : i + _FACTORS])})" for i in starts)
    return " * ".join([*factors, body])
