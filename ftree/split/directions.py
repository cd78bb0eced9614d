"""The directions, of a few columns each, along which one node's responses differ most."""

from collections.abc import Iterator

import numpy as np

from ftree.conventions import NEGLIGIBLE, TIE, Floats, first_best
from ftree.criteria.contingency import ratio

_RIDGE = 1.0  # rows' worth of belief that a slope is 0
_CANONICAL = 3  # variates
_SINGLE = 8  # responses that also get a direction of their own
_WORTH_A_TERM = 0.005  # of what the terms before it explain
_LUCK = 3  # times what one column of noise is expected to explain, at the least


def centred(values: Floats, share: Floats) -> Floats:
    """Subtract each column's mean. What is missing, infinite or constant becomes 0."""
    known = np.isfinite(values)
    values = np.where(known, values, np.nan)
    values = np.where(known, values - np.fmin.reduce(values), 0)
    return np.where(known, values - ratio(share @ values, share @ known), 0)


def sparse_directions(
    x: Floats, responses: Floats, share: Floats, rows: float
) -> Iterator[tuple[list[int], Floats]]:
    """Yield some columns of a standardised `x`, with their slopes.

    Each row has a `share` of the weight, and together they are worth so many `rows`.
    """
    gram = x.T @ (x * share[:, None]) + np.eye(x.shape[1]) * _RIDGE / rows
    y = _standardised(centred(responses, share), share)
    targets = _standardised(_targets(y, x.T @ (y * share[:, None]), gram), share)
    for covariances in (targets * share[:, None]).T @ x:
        if chosen := _forward_selection(gram, covariances, rows):
            yield chosen, np.linalg.solve(gram[np.ix_(chosen, chosen)], covariances[chosen])


def _standardised(values: Floats, share: Floats) -> Floats:
    return ratio(values, np.sqrt(share @ values**2))


def _targets(y: Floats, covariances: Floats, gram: Floats) -> Floats:
    """Return the mixtures of responses that the columns explain best, and then single responses.

    For classes, regressing on the former gives Fisher's discriminants (Hastie, Tibshirani and Buja,
    1994), and on the latter those of one class against the rest.
    """
    explained = covariances.T @ np.linalg.solve(gram, covariances)
    amounts, axes = np.linalg.eigh(explained)
    mixtures = y @ axes[:, amounts > NEGLIGIBLE][:, ::-1][:, :_CANONICAL]
    if mixtures.shape[1] < 2:  # then every response has that same direction
        return np.asarray(mixtures)
    clearest = np.argsort(-explained.diagonal().round(9), kind="stable")[:_SINGLE]
    return np.hstack([mixtures, y[:, clearest]])


def _forward_selection(gram: Floats, covariances: Floats, rows: float) -> list[int]:
    """Add the column that explains most of what is left, while that is more than luck would."""
    chosen: list[int] = []
    explained = 0.0
    left, unique = covariances, gram.diagonal()
    while len(chosen) < len(gram):
        gains = ratio(left**2, unique)
        gains[chosen] = 0
        best = int(first_best(gains))
        # The best of many columns of noise explains more (Foster and Stine, 2004).
        luck = max(_LUCK, 2 * np.log(len(gram) / (len(chosen) + 1)))
        by_luck = luck * (1 - explained) / rows
        if gains[best] <= max(by_luck, _WORTH_A_TERM * explained, TIE):
            break
        chosen.append(best)
        explained += gains[best]
        through = np.linalg.solve(gram[np.ix_(chosen, chosen)], gram[chosen])
        left = covariances - covariances[chosen] @ through
        unique = gram.diagonal() - (gram[chosen] * through).sum(0)
    return chosen
