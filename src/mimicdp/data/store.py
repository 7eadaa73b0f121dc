"""Writing a data set's six files, in one order and with a digest of their values."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from mimicdp.config.description import Description
from mimicdp.core import files
from mimicdp.data.cohort import Cohort, HourlySeries
from mimicdp.data.dataset import GROUP_PREFIX
from mimicdp.data.parquet import write_parquet
from mimicdp.data.splits import SPLITS

Columns = Mapping[str, pa.Array]


def store(cohort: Cohort, out: Path, *, name: str, warnings: Sequence[str]) -> None:
    order = np.argsort(cohort.stays["stay"].to_numpy(str), kind="stable")
    stays = cohort.stays.iloc[order]
    text = {key: pa.array(stays[key].tolist(), pa.string()) for key in ("stay", "split", "patient")}
    features = {
        "stay": text["stay"],
        "split": text["split"],
        **_float_columns(cohort.feature_names, cohort.features, order),
        **{
            f"label|{label}": _label_column(cohort.labels[order, index])
            for index, label in enumerate(cohort.label_names)
        },
    }
    identity = {"stay": text["stay"], "patient": text["patient"]}
    series = _series_columns(cohort.series, text["stay"], order)
    write_parquet(out / "features.parquet", pa.table(features))
    groups = {
        GROUP_PREFIX + key: pa.array(column[order], pa.string(), from_pandas=True)
        for key, column in cohort.groups.items()
    }
    lengths = pa.array(stays["period_length"].to_numpy(np.float64))
    write_parquet(out / "stays.parquet", pa.table({**identity, "period_length": lengths, **groups}))
    write_parquet(out / "series.parquet", pa.table(series))
    _write_csv(out / "cohort.csv", cohort.funnel.steps, ["step", "removed", "remaining"])
    _write_csv(out / "dropped_values.csv", cohort.dropped.items(), ["variable", "dropped"])
    description = Description(
        id=_digest(features, identity),
        series_id=_digest(series) if cohort.series else None,
        name=name,
        synthetic=cohort.synthetic,
        kind=cohort.kind,
        image_shape=cohort.image_shape,
        labels=tuple(cohort.label_names),
        features=len(cohort.feature_names),
        rows={split: int((stays["split"] == split).sum()) for split in SPLITS},
        train_patients=int(stays.loc[stays["split"] == "train", "patient"].nunique()),
        warnings=tuple(warnings),
        reading=cohort.reading,
    )
    files.write_json(out / "dataset.json", description.model_dump(mode="json"), private=True)


def _label_column(values: np.ndarray) -> pa.Array:
    return pa.array(values.astype(np.float32), from_pandas=True).cast(pa.int8())


def _float_columns(names: Sequence[str], values: np.ndarray, order: np.ndarray) -> Columns:
    """One zero and one NaN, so that equal values have equal bits."""
    columns, values = {}, np.asfortranarray(values)
    for index, name in enumerate(names):
        column = values[:, index].take(order).astype("<f4") + np.float32(0)
        column[np.isnan(column)] = np.nan
        columns[name] = pa.array(column)
    return columns


def _series_columns(
    series: HourlySeries | None, stay_names: pa.Array, order: np.ndarray
) -> Columns:
    if series is None:
        return {"stay": pa.array([], pa.string()), "hour": pa.array([], pa.int32())}
    position = np.argsort(order)[series.stay]
    rows = np.lexsort((series.hour, position))
    return {
        "stay": stay_names.take(position[rows]),
        "hour": pa.array(series.hour[rows].astype("<i4")),
        **_float_columns(series.variables, series.values, rows),
    }


def _digest(*tables: Columns) -> str:
    """Studies are keyed on this, so any change to it orphans finished results."""
    digest = hashlib.sha256()
    for columns in tables:
        for name, column in columns.items():
            digest.update(json.dumps([name, len(column)]).encode())
            if pa.types.is_string(column.type):
                encoded = column.dictionary_encode()
                digest.update(json.dumps(encoded.dictionary.to_pylist()).encode())
                column = encoded.indices
            known = column.fill_null(-1) if column.null_count else column
            digest.update(known.to_numpy().tobytes())
    return digest.hexdigest()[:16]


def _write_csv(path: Path, rows: Iterable[tuple], columns: list[str]) -> None:
    text = pd.DataFrame(list(rows), columns=columns).to_csv(index=False, lineterminator="\n")
    files.write_text(path, text, private=True)
