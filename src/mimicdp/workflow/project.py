"""One config and its results folder, as the rules see them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from mimicdp.config.data import DataSettings
from mimicdp.config.description import Description
from mimicdp.config.loading import load_settings, read_yaml
from mimicdp.core.errors import InputError
from mimicdp.data.locations import check_source, downloads, user_files
from mimicdp.evaluation.catalogue import groups_to_write, table_groups
from mimicdp.evaluation.overview import overview
from mimicdp.report.figures.catalogue import all_figures, figures_to_draw
from mimicdp.workflow.ownership import INTERNAL
from mimicdp.workflow.requests import Request, file_digest, package_digest
from mimicdp.workflow.schedule import JobSchedule

# Raise this by hand when a change to data/ alters the stored features, or adds a check that input
# must pass. Every project then builds its features again, which takes hours for MIMIC. Studies are
# named after the features' values, so they are kept unless those change.
FEATURES_REVISION = 2
DATA_FILES = (
    "features.parquet",
    "stays.parquet",
    "series.parquet",
    "cohort.csv",
    "dropped_values.csv",
    "dataset.json",
)
NOT_IN_TABLES = {"plot", "device", "studies_per_gpu", "results_dir", "release"}


class Project:
    def __init__(self, main: Path, overlays: Sequence[Path], overrides: Mapping[str, Any]) -> None:
        for overlay in overlays:
            read_yaml(overlay)  # Snakemake has merged it already, but it lets repeated keys pass
        self.settings = load_settings([main], overrides)
        self.results = self.settings.results_dir
        self.internal = self.results / INTERNAL
        self._check_paths()
        self.downloads = {str(each.path): each for each in downloads(self.settings)}
        self.table_groups = table_groups(self.settings)
        self.groups_to_write = groups_to_write(self.settings)
        self.figures = all_figures(self.settings)
        self.figures_to_draw = figures_to_draw(self.settings)

    def _check_paths(self) -> None:
        for key in ("results_dir", "downloads_dir"):
            if {"{", "}"} & set(str(getattr(self.settings, key))):
                raise InputError(
                    f"{key} cannot contain braces, which Snakemake reads as wildcards."
                )
        for name, path in self.settings.predictions.items():
            if not path.is_file():
                raise InputError(f"predictions.{name}: there is no file {path}.")
            if path.resolve().is_relative_to((self.results / "predictions").resolve()):
                raise InputError(f"predictions.{name}: every run writes {path.parent}; move it.")

    def paths(self, names: Iterable[str]) -> list[str]:
        return [str(self.results / name) for name in names]

    def raw_inputs(self) -> list[str]:
        check_source(self.settings)
        return list(self.downloads)

    @cached_property
    def _config(self) -> dict[str, Any]:
        return self.settings.model_dump(mode="json")

    # A request holds everything besides its input files on which a rule's outputs depend.

    @cached_property
    def data_request(self) -> Request:
        """Defaults are left out, so that a setting added in a later release rebuilds nothing."""
        keys = set(DataSettings.model_fields)
        return {
            "config": self.settings.model_dump(mode="json", include=keys, exclude_defaults=True),
            "files": file_digest(user_files(self.settings)),
            "code": FEATURES_REVISION,
        }

    def table_request(self, group: str, schedule: JobSchedule) -> Request:
        run = self.table_groups[group].reads(self.settings)
        config = {key: value for key, value in self._config.items() if key not in NOT_IN_TABLES}
        experiments = {name: each for name, each in config["experiments"].items() if name in run}
        return {
            "config": config | {"run": run, "experiments": experiments},
            "data": schedule.data.model_dump(mode="json"),
            # The config does not show an edit of a user's own model, but these do.
            "revisions": sorted({p.study.code for p in schedule.points if p.experiment in run}),
            "files": file_digest(list(self.settings.predictions.values())),
            "code": [self.settings.revision, package_digest()],
        }

    def figure_request(self, name: str, data: Description) -> Request:
        about, tables = overview(self.settings, data), self.figures[name].files(self.settings)
        drawn = self.figures[name].experiments(self.settings)
        factors = {experiment: about.factors[experiment] for experiment in drawn}
        return {
            "overview": about.model_dump(mode="json") | {"factors": factors},
            "tables": tables,
            "plot": self._config["plot"],
            "code": package_digest(),
        }

    def report_request(self, warnings: list[str]) -> Request:
        return {
            "config": self._config,
            "warnings": warnings,
            "code": package_digest(),
        }
