"""Round values for an axis."""

import math
from typing import NamedTuple

_MOST_STEPS = 6
_UNITS = {"days": 86_400, "hours": 3600, "minutes": 60}


class TimeUnit(NamedTuple):
    """What times are shown in. Plain numbers have a unit with no name."""

    name: str = ""
    size: float = 1

    @classmethod
    def of(cls, last: float, are_seconds: bool) -> "TimeUnit":
        """Return the unit for times up to `last`."""
        if not are_seconds:
            return cls()
        return next((cls(*unit) for unit in _UNITS.items() if last >= 3 * unit[1]), cls("seconds"))

    def ticks(self, last: float) -> list[float]:
        """Return round times from 0, and none beyond `last`."""
        times = [tick * self.size for tick in ticks_around(0, last / self.size)]
        return [time for time in times if time <= last]


def ticks_around(low: float, high: float) -> list[float]:
    """Return a few evenly spaced round values, of which the first and last take in a range.

    >>> ticks_around(-0.13, 0.31)
    [-0.2, -0.1, 0.0, 0.1, 0.2, 0.3, 0.4]
    """
    least = high / _MOST_STEPS - low / _MOST_STEPS  # parts cannot overflow
    if least <= max(abs(low) * 1e-14, 1e-300):
        return [low]
    power = 10.0 ** math.floor(math.log10(least))
    step = next((n * power for n in (1, 2, 5) if n * power >= least), 10 * power)
    multiples = range(math.floor(low / step), math.ceil(high / step) + 1)
    return [tick for n in multiples if math.isfinite(tick := float(f"{n * step:.15g}"))]
