"""What is known of a data set without loading it. It is stored as data/dataset.json."""

from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from mimicdp.config.base import Section
from mimicdp.config.data import TableSettings, Task
from mimicdp.config.events import EventSettings
from mimicdp.core.files import read_json, unreadable


class Reading(Section):
    """The form in which the data came, and so the form in which a model takes new rows."""

    source: str = "table"
    task: Task = "phenotyping"
    table: TableSettings = TableSettings()
    events: EventSettings = EventSettings()


class Description(Section):
    id: str
    series_id: str | None = None
    name: str = ""
    synthetic: bool = False
    kind: Literal["multilabel", "multiclass"] = "multilabel"
    image_shape: tuple[int, int, int] | None = None
    labels: tuple[str, ...] = ()
    features: int = 0
    rows: dict[str, int] = {}  # by split
    train_patients: int = 0
    warnings: tuple[str, ...] = ()
    reading: Reading = Reading()

    def training_rows(self, privacy_unit: str) -> int:
        return self.train_patients if privacy_unit == "patient" else self.rows.get("train", 0)


# Stands in for the data, so that a config can be checked and counted before any is built.
UNBUILT = Description(id="unbuilt", series_id="unbuilt", image_shape=(1, 1, 1))


def read_description(data_folder: Path) -> Description:
    path = data_folder / "dataset.json"
    try:
        return Description(**read_json(path))
    except ValidationError:
        raise unreadable(path, "it does not describe a data set") from None
