"""Takes rows apart into the NumPy arrays or the Arrow stream that the native module reads.

No library is imported for this: if it is not loaded, nobody has one of its objects.
"""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._native import Model

Array = NDArray[Any]


class Coded(NamedTuple):
    """A column as positions among its distinct values. A negative position is a null."""

    positions: Array
    values: Array
    holds_names: bool


class Frame(NamedTuple):
    """A column for each feature."""

    n_rows: int
    names: list[str]
    columns: list[Array | Coded]


class Csr(NamedTuple):
    offsets: NDArray[np.uintp]
    columns: NDArray[np.uint32]
    values: Array
    n_columns: int


def take_apart(model: Model, x: Any) -> object:
    if isinstance(x, np.ndarray | list | tuple):
        return _from_array(model, x)
    if pandas := sys.modules.get("pandas"):
        if isinstance(x, pandas.Series):
            x = x.to_frame().T
        if isinstance(x, pandas.DataFrame):
            return _from_pandas(model, x, pandas)
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(x):
        return _from_sparse(model, x)
    if hasattr(x, "__arrow_c_stream__"):
        return x.__arrow_c_stream__()
    if hasattr(x, "__array__"):
        return _from_array(model, x)
    kind = type(x).__name__
    raise TypeError(f"rows must be an array, a sparse matrix or a data frame, not {kind}")


def _from_array(model: Model, x: Any) -> Array | Frame:
    array = np.asarray(x)
    if array.dtype.kind in "UT":
        # NumPy turns the numbers of a mixed list into text.
        array = np.asarray(x, dtype=object)
    elif isinstance(x, np.ma.MaskedArray):
        array = np.where(x.mask, np.nan, array)
    if fields := array.dtype.names:
        names = [fields[column] for column in model.match_columns(fields)]
        return Frame(array.size, names, [_plain(array[name].reshape(-1)) for name in names])
    if array.dtype.kind in "iu" and model.trainer == "LightGBM":
        # LightGBM rounds an array of integers in this way, though not a frame of them.
        array = array.astype(np.float32)
    return _plain(array[None] if array.ndim == 1 else array)


def _plain(array: Array) -> Array:
    """The same values, in one of the types that the native module reads."""
    dtype = array.dtype
    if dtype.kind == "f" and dtype.itemsize not in (4, 8):
        return array.astype(np.float64)
    if dtype.kind in "UT":
        return array.astype(object)
    return array if dtype.isnative else array.astype(dtype.newbyteorder())


def _from_sparse(model: Model, x: Any) -> Csr:
    if model.trainer == "CatBoost" and model.named_features:
        raise TypeError("a CatBoost model with categorical features needs dense rows")
    if x.dtype.kind not in "biuf":
        raise TypeError(f"a sparse matrix must hold real numbers, not {x.dtype}")
    x = (x.reshape(1, -1) if x.ndim == 1 else x).tocsr()
    columns = x.indices.view(np.uint32) if x.indices.itemsize == 4 else x.indices.astype(np.uint32)
    values = np.ascontiguousarray(x.data, np.float32 if x.dtype == np.float32 else np.float64)
    return Csr(x.indptr.astype(np.uintp), np.ascontiguousarray(columns), values, x.shape[1])


def _from_pandas(model: Model, frame: Any, pandas: Any) -> Frame:
    labels = frame.columns.tolist()
    names = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in labels]
    is_unnamed = labels == list(range(model.n_features))
    chosen = labels if is_unnamed else model.match_columns(names)
    # The public way makes a `Series` of each column, which takes longer than a small batch does.
    array_of = getattr(frame, "_get_column_array", lambda column: frame.iloc[:, column].array)
    columns = [_from_column(array_of(column), pandas) for column in chosen]
    return Frame(len(frame), [names[column] for column in chosen], columns)


def _from_column(array: Any, pandas: Any) -> Array | Coded:
    dtype = array.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _plain(np.asarray(array))
    if isinstance(dtype, pandas.CategoricalDtype):
        return Coded(array.codes, _plain(dtype.categories.to_numpy()), True)
    if dtype.kind == "f" or (dtype.kind in "iu" and not array.isna().any()):
        return _plain(array.to_numpy())
    positions, distinct = pandas.factorize(array)
    values = _plain(np.asarray(distinct))
    return Coded(positions, values, len(values) > 0 and isinstance(values[0], str))
