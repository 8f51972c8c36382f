"""pandas and Polars frames and arrays of edges on their way in, and tables on their way out."""

import importlib
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _engine
from .errors import DataError, SettingError

INTEGER = re.compile(r"0|-?[1-9][0-9]{0,19}")


def library_of(table: object) -> str | None:
    """`pandas` or `polars`, for a frame or a column of theirs."""
    packages = (kind.__module__.partition(".")[0] for kind in type(table).__mro__)
    return next((package for package in packages if package in ("pandas", "polars")), None)


def is_frame(table: object) -> bool:
    if isinstance(table, Columns) or type(table).__name__ == "LazyFrame":
        return True
    return library_of(table) is not None and hasattr(table, "columns")


class Columns:
    """A table as the engine takes it. It asks for only the columns that it wants."""

    def __init__(self, names: Sequence[Any], column: Callable[[int], Any]) -> None:
        self.header = _engine.names_of([str(name).strip() for name in names])
        self._column = column
        self.asked: list[Any] = []

    def values(self, place: int) -> Any:
        """An array of integers, or a list with None where a value is missing."""
        column = self._column(place)
        self.asked.append(column)
        if library_of(column) == "pandas":
            if isinstance(column.dtype, np.dtype) and column.dtype.kind == "i":
                return column.to_numpy(np.int64)
            plain = column.astype(str) if column.dtype.kind == "M" else column
            return plain.astype(object).where(column.notna(), None).tolist()
        if library_of(column) == "polars":
            return column.to_numpy() if str(column.dtype) == "Int64" and not column.has_nulls() else column.to_list()
        return column


def columns_of(frame: Any) -> Columns:
    if isinstance(frame, Columns):
        return frame
    if library_of(frame) == "pandas":
        return Columns(frame.columns, lambda place: frame.iloc[:, place])
    if type(frame).__name__ == "LazyFrame":
        frame = frame.collect()
    return Columns(frame.columns, frame.to_series)


def columns_of_edges(edges: Any) -> Columns:
    """Pairs of nodes, each perhaps with a weight. An array may have its two ends as two rows."""
    if hasattr(edges, "shape"):
        edges = np.asarray(edges)
        edges = (edges.T if edges.ndim == 2 and edges.shape[0] == 2 and edges.shape[1] > 3 else edges).tolist()
    rows = list(edges)
    lengths = {len(row) if isinstance(row, list | tuple) else 1 for row in rows}
    if lengths not in ({2}, {3}):
        raise DataError("every edge must be two nodes, or every edge two nodes and a weight")

    def column(place: int) -> list[Any]:
        # A tuple is one node's name, as in networkx's grids.
        return [str(row[place]) if isinstance(row[place], tuple) else row[place] for row in rows]

    return Columns(["source", "target", "weight"][: len(rows[0])], column)


def as_ids(names: Sequence[str]) -> NDArray[Any]:
    """Integers if all are written as such, so that they join with the table that they came from."""
    if all(INTEGER.fullmatch(name) for name in names):
        numbers = [int(name) for name in names]
        for kind in (np.int64, np.uint64):
            if np.iinfo(kind).min <= min(numbers, default=0) and max(numbers, default=0) <= np.iinfo(kind).max:
                return np.array(numbers, kind)
    return np.array(names, object)


def ids_like(column: Any, names: list[bytes], places: NDArray[Any]) -> Any:
    """The ids at some places among their names, in the type of the column that they were read from."""
    is_pandas = library_of(column) == "pandas"
    present = (column.dropna().drop_duplicates() if is_pandas else column.drop_nulls().unique()).to_list()
    known = dict(zip(_engine.names_of(present), present, strict=True))

    def value(name: bytes) -> Any:
        """A model has ids that the column lacks."""
        text = name.decode("utf-8", "surrogateescape")
        with suppress(ValueError, TypeError, ArithmeticError):
            return known[name] if name in known else type(present[0])(text)
        return text

    values = [value(name) for name in names]
    library = importlib.import_module("pandas" if is_pandas else "polars")
    if not is_pandas:
        with suppress(TypeError, OverflowError, library.exceptions.PolarsError):
            return library.Series(values, dtype=column.dtype).gather(places)
        return library.Series(values, strict=False).gather(places)
    if column.dtype == "category":
        has_all = column.cat.categories.get_indexer(values).min(initial=0) >= 0
        return library.Categorical(values, dtype=column.dtype if has_all else None).take(places)
    with suppress(ValueError, TypeError, OverflowError):
        return library.Series(values, dtype=column.dtype).take(places).reset_index(drop=True)
    return library.Series(values).take(places).reset_index(drop=True)


def as_table(columns: dict[str, Any], library: str | None) -> Any:
    """A frame of that library, or with None the arrays themselves. A matrix becomes a column of vectors."""
    if library is None:
        return columns
    if library not in ("pandas", "polars"):
        raise SettingError(f"library is {library!r}, but must be pandas or polars")

    def cells(values: Any) -> Any:
        if not isinstance(values, np.ndarray):
            return values
        if library == "pandas":
            return list(values) if values.ndim == 2 else values
        return values.tolist() if values.dtype == object else values

    return importlib.import_module(library).DataFrame({name: cells(values) for name, values in columns.items()})
