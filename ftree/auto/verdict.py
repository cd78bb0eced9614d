"""What a committee of trees tells the one tree that is to imitate it."""

import math
from collections.abc import Callable, Sequence

import attrs
import numpy as np

from ftree.conventions import Floats, Ints


@attrs.frozen(eq=False, kw_only=True)
class Verdict:
    """A committee's beliefs about some rows, and how it did on rows that were held out.

    Attributes:
        beliefs: `[row, entry]`, on a scale where squared distances are in units of the loss.
        pooled: Returns its one estimate for each of some sets of those rows.
        noise: Its mean loss.
        explained: What that saves on a constant's.
        luck: What one more leaf would seem to save by chance.
        independent_rows: Its errors average out as those of so many would.
        certainty: The number of standard errors by which its estimates go with the targets.
    """

    beliefs: Floats
    pooled: Callable[[Sequence[Ints]], Floats]
    noise: float
    explained: float
    luck: float
    independent_rows: float
    certainty: float


def means_of(estimates: Floats, sets: Sequence[Ints]) -> Floats:
    return np.array([estimates[rows].mean(0) for rows in sets])


def standard_errors_above_0(by_subject: Floats) -> float:
    scaled = by_subject / (np.abs(by_subject).max() or 1)  # keeps squares within a float's range
    return float(scaled.mean() / (scaled.std() / math.sqrt(len(scaled)) or 1e-9))
