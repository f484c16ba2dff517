"""How many items a question needs. Every `variance` is that of one item's score or paired difference.

The normal approximation, with Guenther's correction. A plan of under 100 items is optimistic for ratings that use
little of their range.
"""

import math

import scipy

from harness.errors import InputError
from harness.stats.inputs import check_share
from harness.stats.sampling import critical


def items_needed(
    gap: float, variance: float, *, level: float = 0.95, power: float = 0.8, binary: bool = False
) -> int:
    """The items at which a true difference of `gap` is detected with the chance `power`.

    `binary` says that every difference is -1, 0 or 1, which Miettinen's (1968) formula makes use of.
    """
    _check_positive(gap=abs(gap))
    if not 0 <= variance < math.inf:
        raise InputError(f"variance must be zero or more, not {variance}.")
    check_share(level)
    check_share(power, "power")
    if power <= 1 - level:
        raise InputError(f"a power of {power} is no more than chance gives. Ask for more, such as 0.8.")
    z, z_power = critical(level), float(scipy.special.ndtri(power))
    if binary:
        # The systems must differ on at least the share of items that makes up the gap.
        changed = max(variance + gap**2, abs(gap))
        spread = max(0.0, changed - gap**2 * (3 + changed) / (4 * changed))
        items = ((z * math.sqrt(changed) + z_power * math.sqrt(spread)) / gap) ** 2
    else:
        # Guenther's (1981) second term pays for estimating the variance.
        items = variance * ((z + z_power) / gap) ** 2 + z**2 / 2
    # No fewer than z^2 items can reject, even if all of them go one way.
    return math.ceil(max(items, z**2, 2))


def items_for_error(standard_error: float, variance: float) -> int:
    """The items at which a mean has this standard error."""
    _check_positive(standard_error=standard_error, variance=variance)
    return max(1, math.ceil(round(variance / standard_error**2, 6)))


def _check_positive(**values: float) -> None:
    for name, value in values.items():
        if not 0 < value < math.inf:
            raise InputError(f"{name} must be above zero, not {value}.")
