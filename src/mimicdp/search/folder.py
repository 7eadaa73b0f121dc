"""The names of a study's files. Planning imports this, so it needs neither Optuna nor torch."""

from pathlib import Path


class StudyFolder:
    def __init__(self, results_dir: Path, study_id: str) -> None:
        self.id = study_id
        self.folder = results_dir.absolute() / "studies" / study_id
        self.journal = self.folder / "journal.log"
        self.settings = self.folder / "settings.json"
        self.inputs = self.folder / "inputs.json"
        self.scaling = self.folder / "scaling.npz"

    def model_path(self, number: int, final: int | None = None) -> Path:
        """The weights of a trial, or of one of its final seeds."""
        return self.folder / f"model{number}{'' if final is None else f'-final{final}'}.npz"

    def final_path(self, number: int, final: int) -> Path:
        """The record of a final seed's training."""
        return self.model_path(number, final).with_suffix(".json")
