# A forest that pools estimates once, from the mean of what a row's neighbourhoods hold.

from bisect import bisect_left
from itertools import accumulate
from math import expm1

Amounts = dict[int, float]  # by column; those left out are 0


def pooled(neighbourhoods: list[Amounts]) -> Amounts:
    totals: Amounts = {}
    for amounts in neighbourhoods:
        for column, amount in amounts.items():
            totals[column] = totals.get(column, 0.0) + amount
    return {column: total / len(neighbourhoods) for column, total in totals.items()}


def ratio(amounts: Amounts) -> list[float]:
    return [amounts.get(0, 0.0) / amounts[1]]


def quantiles(shares: Amounts, values: list[float], levels: list[float]) -> list[float]:
    """A column is a position among the sorted `values`."""
    columns = sorted(shares)
    below = list(accumulate(shares[column] for column in columns))
    return [values[columns[min(bisect_left(below, level), len(below) - 1)]] for level in levels]


def mean_survival(shares: Amounts, rises: list[float], widths: list[float]) -> list[float]:
    """Return the area under Kaplan-Meier's curve, with one more row that follows the baseline.

    Column 0 is that row's share. Then come, in turn, those censored before a step and its events.
    """
    leaving = [shares.get(column, 0.0) for column in range(1, 2 * len(rises) + 2)]
    events, at_risk = leaving[1::2], list(accumulate(leaving[::-1]))[::-1][1::2]
    expected = sum(share * rise for share, rise in zip(at_risk, rises, strict=True))
    factor = sum(events) / max(expected, 1e-300)
    area, level = widths[0], 1.0
    for ended, share, rise, width in zip(events, at_risk, rises, widths[1:], strict=True):
        hazard = (ended - shares[0] * expm1(-factor * rise)) / (share + shares[0])
        level *= max(1 - hazard, 0.0)
        area += level * width
    return [area]
