import shutil

import pytest
from projects import Project


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A tiny project whose tables and one figure are built. Tests must not change it."""
    project = Project.create(tmp_path_factory.mktemp("finished") / "project")
    project.run("tables", "figure_width")
    return project


@pytest.fixture
def project(finished, tmp_path):
    return Project(shutil.copytree(finished.folder, tmp_path / "project"))
