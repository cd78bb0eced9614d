"""What a forest must know of an objective to estimate it once, from a row's neighbours."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

from numpy.typing import ArrayLike

from ftree.conventions import Floats, Ints
from ftree.data import Rows
from ftree.tree import Details
from ftree.tree.samples import Pool


class Neighbours(Protocol):
    """The training rows that a forest finds near some rows. Each row's shares add up to 1."""

    @property
    def pool(self) -> Pool: ...

    def means(self, outcome: str) -> Floats:
        """Return each row's mean of one of the pool's outcomes."""

    def sizes(self) -> Floats:
        """Return how many neighbours a tree gives each row, as a harmonic mean."""

    def shares(self, column: Ints) -> Iterator[Any]:
        """Yield SciPy's sparse `[row, column]` in blocks of rows, given each training row's column.

        A row's columns are in no order.
        """

    @property
    def turnout(self) -> float:
        """The share of the trees that are asked about a row, which is below 1 out of bag."""

    def thinned(self) -> "Neighbours":
        """Return the same rows' neighbours in every other one of those trees."""

    def at_size(self, least: int) -> "Neighbours":
        """Return the same rows' neighbours in nodes of another `least` size."""


def finer_size(least: int) -> int:
    """Return the finest neighbourhood that a forest can still give, once it has chosen a size."""
    return min(max(least // 2, 1), 32)


class Guide(NamedTuple):
    """A `score` for each row, whose variance a tree can split by, and a factor on its weight."""

    score: Floats
    factor: Floats | float = 1.0


class Judged(NamedTuple):
    """Some training rows, with their neighbours in the trees that did not see them.

    They have these `places` in the pool, and those of one `unit` belong together.
    """

    near: Neighbours
    places: Ints
    weight: Floats
    unit: Ints

    def outcome(self, name: str) -> Floats:
        values: Floats = self.near.pool.outcomes[name][self.places]
        return values


class Digest(NamedTuple):
    """An estimate in the form that the exports carry.

    The `amounts[row, column]`, dense or sparse, are means over the trees. The function of
    `export/standalone_pool.py` that is named as the `rule` finishes them, given the `constants`.
    """

    rule: Literal["ratio", "quantiles", "mean_survival"]
    amounts: Any
    constants: tuple[Floats, ...] = ()


class Pooling(ABC):
    """The part of an objective that makes it a forest's.

    Attributes:
        settings: Those of the objective that a forest always gives it.
        sizes: The least sizes of a neighbourhood to try. Leaves are grown down to the first.
        most_judged: On how many rows to try them, if that takes time in proportion to the size.
        is_honest: The rows that choose a tree's splits must not be its neighbours too.
    """

    settings: ClassVar[Mapping[str, Any]] = MappingProxyType({})
    sizes: ClassVar[tuple[int, ...]] = tuple(2**power for power in range(2, 30))
    most_judged: ClassVar[int | None] = None
    is_honest: ClassVar[bool] = False

    @abstractmethod
    def outcomes(self, rows: Rows) -> Mapping[str, Floats]:
        """Return what the pool keeps of each training row."""

    @abstractmethod
    def guides(self, rows: Rows, outcomes: Details) -> list[Guide]:
        """Return what the trees are grown on, in turn."""

    @abstractmethod
    def estimate(self, near: Neighbours) -> Floats:
        """Return `[row, entry]`."""

    def profile(self, near: Neighbours) -> Floats:
        """Return `[row, entry]` for one tree to imitate, where the estimate does not tell all."""
        return self.estimate(near)

    @abstractmethod
    def losses(self, judged: Judged) -> Floats:
        """Return each row's loss, of at least 0, by which the size of a neighbourhood is chosen."""

    def calibration(self, judged: Judged) -> Mapping[str, ArrayLike]:
        """Return what `estimate` then finds in the pool, to undo its errors out of bag."""
        return {}

    def digest(self, near: Neighbours) -> Digest:
        """Return what `estimate` follows from. Only the poolings of objectives need one."""
        raise NotImplementedError
