"""Turn a caller's sequences into checked arrays."""

import math
from collections.abc import Hashable, Sequence, Sized
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from harness.errors import InputError

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
Bounds = tuple[float, float]
Labels = Sequence[Hashable] | NDArray[Any]


def finite(values: ArrayLike, name: str) -> Floats:
    """An array of any shape that holds only finite numbers."""
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers: {error}.") from None
    if not np.isfinite(array).all():
        bad = array[~np.isfinite(array)][0]
        raise InputError(f"{name} must be finite, not {bad}. Leave out what is missing.")
    return array


def numbers(values: ArrayLike, name: str, bounds: Bounds | None = None, *, empty: bool = False) -> Floats:
    """A flat array of finite numbers within `bounds`."""
    array = finite(values, name)
    if array.ndim != 1:
        raise InputError(f"{name} must be a flat list of numbers, not of shape {array.shape}.")
    if not len(array) and not empty:
        raise InputError(f"{name} is empty. Give at least one value.")
    if bounds is None:
        return array
    low, high = check_bounds(bounds)
    # A mean of values at a bound can pass it by a rounding error.
    slack = 1e-9 * (high - low)
    outside = array[(array < low - slack) | (array > high + slack)]
    if len(outside):
        raise InputError(f"{name} must lie between {low:g} and {high:g}, but one is {outside[0]}.")
    return array.clip(low, high)


def binary(values: ArrayLike, name: str) -> Floats:
    """A flat array of zeros and ones."""
    array = numbers(values, name)
    other = array[(array != 0) & (array != 1)]
    if len(other):
        raise InputError(f"{name} must be 0 or 1, but one is {other[0]}.")
    return array


def check_bounds(bounds: Bounds) -> Bounds:
    low, high = bounds
    if not -math.inf < low < high < math.inf:
        raise InputError(f"bounds must be finite and the lower one first, not {bounds}.")
    return float(low), float(high)


def around_zero(bounds: Bounds) -> Bounds:
    low, high = check_bounds(bounds)
    if not low < 0 < high:
        raise InputError(f"the bounds of a difference must lie either side of zero, not {bounds}.")
    return low, high


def check_share(value: float, name: str = "level") -> None:
    if not 0 < value < 1:
        raise InputError(f"{name} must be between 0 and 1, such as 0.95, not {value}.")


def same_length(**columns: Sized) -> None:
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(column)}" for name, column in columns.items())
        raise InputError(f"lengths differ: {lengths}. Give one of each for every item.")


def encode(labels: Labels, name: str) -> tuple[Codes, list[Any]]:
    """Number the labels in order of first appearance. Returns the numbers and the distinct labels."""
    if isinstance(labels, np.ndarray) and labels.dtype.kind == "i" and labels.ndim == 1:
        distinct, first, places = np.unique(labels, return_index=True, return_inverse=True)
        order = np.argsort(first)
        return np.argsort(order)[places], distinct[order].tolist()
    plain = labels.tolist() if isinstance(labels, np.ndarray) else labels
    index = {label: code for code, label in enumerate(dict.fromkeys(plain))}
    if any(label != label for label in index):
        raise InputError(f"{name} must not hold nan. Leave out what is missing.")
    return np.fromiter(map(index.__getitem__, plain), np.intp, len(plain)), list(index)


def groups(clusters: Labels | None, values: Sized) -> Codes | None:
    """Each value's cluster as a number, or None when no two values share one."""
    if clusters is None:
        return None
    same_length(values=values, clusters=clusters)
    codes, names = encode(clusters, "clusters")
    return codes if len(names) < len(codes) else None


def is_constant(values: Floats) -> bool:
    """Whether the values differ by no more than rounding."""
    return bool(np.ptp(values) <= 1e-12 * np.abs(values).max())
