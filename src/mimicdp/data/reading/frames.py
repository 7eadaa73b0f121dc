"""The columns of a pandas DataFrame, as Arrow's."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

import pandas as pd
import pyarrow as pa

from mimicdp.data.reading.layout import key


def frame_columns(
    frame: pd.DataFrame, expected: Sequence[str]
) -> Iterator[tuple[str, pa.ChunkedArray]]:
    """Each column, and each level of the index that has an expected name."""
    present = {key(str(name)) for name in frame.columns}
    for name in frame.index.names:
        if is_expected(name, expected) and key(str(name)) not in present:
            yield str(name), _column(frame.index.get_level_values(name))
    for name, values in frame.items():
        yield str(name), _column(values)


def is_expected(index_name: object, expected: Sequence[str]) -> bool:
    return index_name is not None and (not expected or key(str(index_name)) in map(key, expected))


def _column(values: pd.Series | pd.Index) -> pa.ChunkedArray:
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes = values.array.codes
        return _column(values.dtype.categories).take(pa.array(codes, mask=codes < 0))
    if isinstance(values.dtype, pd.SparseDtype):
        return _column(pd.Series(values.array.to_dense()))
    if values.dtype.kind in "biuf" or pd.api.types.infer_dtype(values) == "string":
        return pa.chunked_array([pa.array(values, from_pandas=True)])
    # Arrow would choose one type for all cells, so that one Decimal turned every 1 into 1.000.
    cells = [None if gap else _spelt(cell) for cell, gap in zip(values, values.isna(), strict=True)]
    return pa.chunked_array([pa.array(cells, pa.string())])


def _spelt(cell: object) -> str:
    if isinstance(cell, Decimal):
        return str(int(cell)) if cell.is_finite() and cell == int(cell) else str(float(cell))
    if isinstance(cell, pd.Period):  # the year 2020 must not pass for a number
        return str(cell.start_time)
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
