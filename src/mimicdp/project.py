"""What the Snakefile needs to know: which files a config asks for, and each job's request."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from mimicdp.config.analyses import Analysis, list_analyses
from mimicdp.config.data import DataSettings
from mimicdp.config.expansion import UNBUILT_DATA, Point, expand, trials_needed
from mimicdp.config.identity import PACKAGE, code_digest, digest, training_code
from mimicdp.config.loading import load_settings, read_yaml
from mimicdp.config.settings import Settings
from mimicdp.config.study import Study
from mimicdp.data.locations import check_source, downloads, user_files
from mimicdp.errors import InputError
from mimicdp.figures.catalogue import figures_to_draw
from mimicdp.files import read_json

# A wheel carries the workflow's files inside the package; a checkout has them beside src/.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parent.parent
RULES = TEMPLATE / "workflow" / "rules"
DATA_FILES = (
    "features.parquet",
    "stays.parquet",
    "series.parquet",
    "cohort.csv",
    "dropped_values.csv",
    "dataset.json",
)
NOT_IN_TABLES = ("plot", "device", "studies_per_gpu")


def as_json(content: Any) -> str:
    return json.dumps(content, sort_keys=True)


class Work:
    """The studies and analyses that a config asks for on one data set."""

    def __init__(self, settings: Settings, data: dict[str, Any]) -> None:
        points = expand(settings, data)
        self.results, self.studies_per_gpu = settings.results_dir, settings.studies_per_gpu
        self.studies: dict[str, Point] = trials_needed(points)
        self.analyses: dict[str, Analysis] = {
            each.id: each for each in list_analyses(settings, data["id"], points)
        }

    def study_marker(self, study_id: str, trials: int) -> str:
        """An earlier run with at least as many trials serves, so lowering them starts no job."""
        folder = self.results / "studies" / study_id
        finished = [int(path.stem[1:]) for path in folder.glob("n[0-9]*.json")]
        enough = [count for count in finished if count >= trials]
        return str(folder / f"n{min(enough, default=self.studies[study_id].trials)}.json")

    @cached_property
    def study_markers(self) -> list[str]:
        return [self.study_marker(id, point.trials) for id, point in self.studies.items()]

    @cached_property
    def bundles(self) -> dict[str, str]:
        """`ID-nTRIALS` -> the job that trains that study beside others, named after them all.

        A finished study keeps the bundle it had, or Snakemake would see its input change.
        """
        folder, size = self.results / ".bundles", self.studies_per_gpu
        earlier = sorted(folder.glob("*"))
        found = {name: str(path) for path in earlier for name in path.name.split("_")[1:]}
        missing = (path for path in map(Path, self.study_markers) if not path.exists())
        waiting = [f"{path.parent.name}-{path.stem}" for path in missing]
        for name in waiting:
            found.pop(name, None)
        for start in range(0, len(waiting) if size > 1 else 0, size):
            together = waiting[start : start + size]
            found |= dict.fromkeys(
                together, str(folder / "_".join([f"{len(earlier):06}", *together]))
            )
        return found

    def bundle_of(self, study_id: str, trials: str) -> list[str]:
        name = f"{study_id}-n{trials}"
        return [self.bundles[name]] if name in self.bundles else []

    def bundle_request(self, name: str) -> str:
        return as_json({entry: self.request(entry.split("-")[0]) for entry in name.split("_")[1:]})

    @property
    def analysis_markers(self) -> list[str]:
        return [str(self.results / "analyses" / id / "done") for id in self.analyses]

    def analysis_inputs(self, analysis_id: str) -> list[str]:
        return [self.study_marker(*each) for each in self.analyses[analysis_id].studies.items()]

    def request(self, id: str) -> str:
        if id in self.studies:
            return as_json(self.studies[id].study.content)
        if id in self.analyses:
            return as_json(vars(self.analyses[id]))
        raise InputError(f"The config or the code has changed, and no longer asks for {id}.")

    def older_code(self) -> dict[str, int]:
        """Earlier code versions under which some of the unstarted studies exist, with how many."""
        stored = {path.name for path in self.results.glob("studies/*")}
        wanted = [point.study for id, point in self.studies.items() if id not in stored]
        others = [
            self.results / "studies" / id / "settings.json" for id in stored - {*self.studies}
        ]
        codes = {read_json(path)["code"] for path in others if path.exists()} if wanted else set()
        counts = {
            code: sum(Study(**study.content | {"code": code}).id in stored for study in wanted)
            for code in codes
        }
        return {code: count for code, count in counts.items() if count}


class Project:
    def __init__(self, main: Path, overlays: Sequence[Path], overrides: Mapping[str, Any]) -> None:
        for overlay in overlays:
            read_yaml(overlay)  # Snakemake has merged it already, but it lets repeated keys pass
        self.settings = load_settings([main], overrides)
        self.results = self.settings.results_dir
        self._check_paths()
        self.unbuilt = Work(self.settings, UNBUILT_DATA)
        self.figures = figures_to_draw(self.settings)
        self.downloads = {str(each.path): each for each in downloads(self.settings)}
        self._work = cache(lambda data: Work(self.settings, json.loads(data)))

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
                raise InputError(f"predictions.{name}: every run replaces {path.parent}; move it.")

    @property
    def is_new(self) -> bool:
        return not any((self.results / name).exists() for name in ("data/dataset.json", "studies"))

    def work(self) -> Work:
        return self._work(as_json(read_json(self.results / "data" / "dataset.json")))

    def raw_inputs(self) -> list[str]:
        check_source(self.settings)
        return list(self.downloads)

    @cached_property
    def requests(self) -> dict[str, dict[str, Any]]:
        """For each stage, everything besides its input files that its output depends on."""
        config = self.settings.model_dump(mode="json")
        data = {key: config[key] for key in DataSettings.model_fields}
        tables = {key: value for key, value in config.items() if key not in NOT_IN_TABLES}
        return {
            "data": {
                "config": data,
                "files": _fingerprints(user_files(self.settings)),
                "code": code_digest("data/**/*.py"),
            },
            "tables": {
                "config": tables,
                "files": _fingerprints(list(self.settings.predictions.values())),
                "code": [training_code(), code_digest("evaluation/*", "privacy/*", "analyses/*")],
            },
            "figures": {"plot": config["plot"], "code": code_digest("figures/*")},
            "report": {"config": config, "figures": self.figures, "code": code_digest("report/*")},
        }

    def stamp(self, stage: str) -> str:
        """A file named after the request, so a change shows even when .snakemake is gone."""
        return str(self.results / ".requests" / f"{stage}-{digest(self.requests[stage])}.json")

    def summary(self) -> str:
        studies = self.unbuilt.studies.values()
        trials = sum(point.trials for point in studies)
        lines = [f"The config asks for {len(studies):,} studies with {trials:,} trials."]
        with suppress(InputError):  # there are no features yet, or only those of another source
            lines += [
                f"{count} of them exist from training code {code} and will be trained again. "
                f"To keep using them instead, set code_version: {code}"
                for code, count in self.work().older_code().items()
            ]
        return "\n".join(lines)


def _fingerprints(paths: Sequence[Path]) -> str:
    return digest([(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in paths])
