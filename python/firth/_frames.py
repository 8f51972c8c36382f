"""pandas and Polars frames and arrays of edges on their way in, and tables on their way out."""

import csv
import importlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import DataError, SettingError

COLUMN_KEYS = ("column", "group-by", "order-by", "label", "id-field")
INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def library_of(table: object) -> str | None:
    """`pandas` or `polars`, for a frame or a column of theirs."""
    packages = (kind.__module__.partition(".")[0] for kind in type(table).__mro__)
    return next((package for package in packages if package in ("pandas", "polars")), None)


def is_frame(table: object) -> bool:
    return library_of(table) is not None and hasattr(table, "columns")


def save_frame(frame: Any, settings: dict[str, Any], path: Path) -> None:
    """Write as CSV the columns that some resolved settings name. For a graph that names none, all."""
    names = {str(name): name for name in frame.columns}
    wanted = [settings[key] for key in COLUMN_KEYS if settings.get(key)]
    if settings.get("graph"):
        wanted = wanted[0].split(",") if wanted else list(names)
    elif not settings.get("column"):
        raise TypeError('the texts are a whole table; choose its column, as in column="text", or give table["text"]')
    if missing := [name for name in wanted if name not in names]:
        raise SettingError(f"the frame has no column {missing[0]!r}; its columns are {list(names)}")
    chosen = frame[[names[name] for name in dict.fromkeys(wanted)]]
    for name in chosen.columns:
        if any(isinstance(cell, list | tuple | dict | np.ndarray) for cell in chosen[name].head(1000).to_list()):
            raise DataError(
                f"the column {name!r} holds lists; give frame[{name!r}] alone, or explode it to a row for each"
            )
    # Integers with gaps are held as floats, which would be written as 7.0.
    if library_of(frame) == "pandas":
        chosen.convert_dtypes().to_csv(path, index=False, quoting=csv.QUOTE_ALL, errors="surrogateescape")
        return
    floats = [column.fill_nan(None) for column in chosen if column.dtype.is_float()]
    columns = [own.cast(int) if (own == own.round()).all() and (own.abs() < 2**63).all() else own for own in floats]
    chosen.with_columns(columns).write_csv(path, quote_style="always")


def save_edges(edges: Any, path: Path) -> None:
    """Write as CSV some pairs of nodes, each perhaps with a weight. An array may have its two ends as two rows."""
    if hasattr(edges, "shape"):
        edges = np.asarray(edges)
        edges = (edges.T if edges.ndim == 2 and edges.shape[0] == 2 and edges.shape[1] > 3 else edges).tolist()
    rows = list(edges)
    lengths = {len(row) if isinstance(row, list | tuple) else 1 for row in rows}
    if lengths not in ({2}, {3}):
        raise DataError("every edge must be two nodes, or every edge two nodes and a weight")

    def node(name: object) -> object:
        return int(name) if isinstance(name, float) and name.is_integer() else name

    with path.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(["source", "target", "weight"][: len(rows[0])])
        writer.writerows([node(row[0]), node(row[1]), *row[2:]] for row in rows)


def as_ids(names: Sequence[str], *, may_be_integers: bool = True) -> NDArray[Any]:
    """Integers if all are written as such, so that they join with the table that they came from."""
    if may_be_integers and all(INTEGER.fullmatch(name) for name in names):
        return np.array([int(name) for name in names], np.int64)
    return np.array(names, object)


def holds_numbers(column: Any) -> bool:
    return not any(isinstance(value, str) for value in column.head(1000).to_list())


def as_table(columns: dict[str, NDArray[Any]], library: str | None) -> Any:
    """A frame of that library, or with None the arrays themselves. A matrix becomes a column of vectors."""
    if library is None:
        return columns
    if library not in ("pandas", "polars"):
        raise SettingError(f"library is {library!r}, but must be pandas or polars")

    def cells(values: NDArray[Any]) -> Any:
        if library == "pandas":
            return list(values) if values.ndim == 2 else values
        return values.tolist() if values.dtype == object else values

    return importlib.import_module(library).DataFrame({name: cells(values) for name, values in columns.items()})
