"""Tensor operations on NumPy arrays."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native

__all__ = ["Tokens", "is_empty", "nonzero", "sparse_to_dense", "string_split"]

Indices = NDArray[np.int64]


def is_empty(x: NDArray[Any], name: str | None = None) -> NDArray[np.bool_]:
    """Whether `x` has no elements, as an array of no dimensions. `name` is Paddle's, and unused."""
    _check_tensor(x)
    if not isinstance(name, str | None):
        raise TypeError(f"name must be text or None, not {type(name).__name__}")
    return np.array(x.size == 0)


@overload
def nonzero(x: NDArray[Any], as_tuple: Literal[False] = False) -> Indices: ...
@overload
def nonzero(x: NDArray[Any], as_tuple: Literal[True]) -> tuple[Indices, ...]: ...
def nonzero(x: NDArray[Any], as_tuple: bool = False) -> Indices | tuple[Indices, ...]:
    """The coordinates of the nonzero elements: `[z, rank]`, or a tuple with `[z]` for each axis."""
    _check_tensor(x)
    is_exotic = x.dtype.kind == "c" or x.itemsize > 8 or not x.dtype.isnative
    if is_exotic or not x.flags.aligned or np.ma.isMaskedArray(x):
        x = np.asarray(np.ma.filled(x != 0, False))
    count, indices = _native.nonzero(x, bool(as_tuple))
    return tuple(indices.reshape(x.ndim, count)) if as_tuple else indices.reshape(count, x.ndim)


class Tokens(NamedTuple):
    """A sparse tensor of strings, in the form that `sparse_to_dense` takes."""

    indices: Indices
    values: NDArray[np.object_]
    dense_shape: tuple[int, ...]


def string_split(
    strings: ArrayLike,
    separator: str | None = None,
    *,
    any_of: bool = False,
    keep_empty: bool | None = None,
    max_splits: int | None = None,
) -> Tokens:
    """Splits each string as `str.split` does or, with `any_of`, at each character of `separator`.

    Empty tokens are kept if there is a separator, unless `keep_empty` says otherwise.
    """
    array = np.asarray(strings, dtype=object)
    indices, values, shape = _native.string_split(
        array.ravel().tolist(), array.shape, separator, any_of, keep_empty, max_splits
    )
    return Tokens(indices.reshape(len(values), len(shape)), values, tuple(shape))


def sparse_to_dense(
    indices: ArrayLike,
    values: ArrayLike,
    shape: Sequence[int],
    default: Any = None,
    *,
    ascending: bool = True,
) -> NDArray[Any]:
    """The array that has `values` at `indices`, and elsewhere `default`, which is 0 or empty text.

    `indices` has a row for each value. The rows must ascend, with no repeats. Without `ascending`
    they may come in any order, and the last value for a place counts.
    """
    values, indices = np.asarray(values).ravel(), np.asarray(indices)
    if indices.size and indices.dtype.kind not in "iu":
        raise TypeError(f"indices must be integers, not {indices.dtype}")
    if indices.ndim == 2 and indices.shape[1] != len(shape):
        raise ValueError(f"an index has {indices.shape[1]} coordinates, not {len(shape)}")
    if values.dtype.kind not in "biuf" or values.itemsize > 8:
        if default is None:
            first = values[0] if values.size else ""
            default = type(first)()
        places = sparse_to_dense(indices, np.arange(values.size), shape, -1, ascending=ascending)
        return np.asarray(np.append(values, np.array(default, _wide_enough(values)))[places])
    dense = (
        np.zeros(shape, values.dtype) if default is None else np.full(shape, default, values.dtype)
    )
    words = f"u{values.itemsize}"
    arrays = (values.view(words), dense.reshape(-1).view(words))
    _native.sparse_to_dense(indices.astype(np.int64, copy=False).ravel(), shape, ascending, arrays)
    return dense


def _wide_enough(values: NDArray[Any]) -> np.dtype[Any] | None:
    """The type for a default. Text of a fixed width would cut it short."""
    return None if values.dtype.kind in "US" else values.dtype


def _check_tensor(x: object) -> None:
    if not isinstance(x, np.ndarray):
        raise TypeError(f"x must be a NumPy array, not {type(x).__name__}")
    if x.dtype.kind not in "biufc":
        raise TypeError(f"x must hold numbers or truth values, not {x.dtype}")
