"""A release that is stopped, raced or out of space, and a model's file that is damaged."""

import errno
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from projects import Project, stays

import mimicdp
from mimicdp.cli import main
from mimicdp.commands import release as command
from mimicdp.data.workspace import PREFIX

RELEASE = ["release", "m.npz", "--epsilon", "1"]


@pytest.fixture
def folder(tmp_path, monkeypatch, seeded_noise):
    monkeypatch.chdir(Project.create(tmp_path / "project").folder)
    return tmp_path / "project"


def files(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


def while_training(monkeypatch, action):
    def release(*arguments, train=command.release):
        monkeypatch.setattr(command, "release", train)
        action()
        return train(*arguments)

    monkeypatch.setattr(command, "release", release)


def stopped_while_reading(folder, number):
    hospital = ["--config", "source=synthetic", "data_dir=null", "synthetic={patients: 100000}"]
    program = "import sys; from mimicdp.cli import main; sys.exit(main())"
    process = subprocess.Popen(
        [sys.executable, "-c", program, *RELEASE, *hospital], stderr=subprocess.PIPE, text=True
    )
    while not any(folder.glob(f"{PREFIX}*/hospital/*.csv")):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)
    process.send_signal(number)
    return process.communicate()[1], process.returncode


def test_sigterm_leaves_no_records_behind(folder):
    before = files(folder)
    message, status = stopped_while_reading(folder, signal.SIGTERM)
    assert (status, files(folder)) == (128 + signal.SIGTERM, before)
    assert "stopped" in message and "Traceback" not in message


def test_what_a_killed_release_leaves_is_hidden_from_git_and_removed_by_the_next(folder):
    subprocess.run(["git", "init", "-q"], check=True)
    (folder / ".gitignore").unlink()
    stopped_while_reading(folder, signal.SIGKILL)
    (scratch,) = folder.glob(f"{PREFIX}*")
    seen = subprocess.check_output(["git", "status", "--short", "-uall"], text=True)
    assert "stays.csv" in seen and PREFIX not in seen and scratch.stat().st_mode & 0o077 == 0
    assert main(RELEASE) == 0 and not scratch.exists()


def test_ctrl_c_and_a_lack_of_memory_end_in_a_message(folder, monkeypatch, capsys):
    before = files(folder)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
    while_training(monkeypatch, lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(SystemExit, match="130"):
        main(RELEASE)
    while_training(monkeypatch, lambda: np.empty(2**60, np.int8))
    assert main(RELEASE) == 1
    message = capsys.readouterr().err
    assert "stopped" in message and "out of memory" in message and files(folder) == before


def test_a_release_that_is_stopped_while_it_is_saved_is_not_charged(folder, monkeypatch):
    before = files(folder)
    monkeypatch.setattr("mimicdp.model.model.model_card", lambda _: np.empty(2**60, np.int8))
    assert main(RELEASE) == 1 and files(folder) == before


def test_a_second_release_to_one_name_is_refused_before_it_spends(folder, monkeypatch, capsys):
    second = []
    while_training(monkeypatch, lambda: second.append(main([*RELEASE[:-1], "2"])))
    assert (main(RELEASE), second) == (0, [1])
    assert "Another release is writing m.npz" in capsys.readouterr().err
    assert mimicdp.load_model("m.npz").privacy["epsilon"] == 1
    assert len(files(folder / "release_log")) == 1


@pytest.mark.parametrize("name", ["m.npz", "m.card.html"])
def test_a_file_that_appears_while_saving_is_kept(folder, monkeypatch, name):
    before, write = files(folder), type(folder).write_bytes

    def raced(path, content):
        (folder / name).write_text("mine")
        return write(path, content)

    monkeypatch.setattr(type(folder), "write_bytes", raced)
    assert main(RELEASE) == 1
    assert files(folder) - before == {folder / name} and (folder / name).read_text() == "mine"


@pytest.mark.parametrize("files_that_fit", [0, 1, 2])
def test_a_full_disk_leaves_no_file_and_charges_nothing(
    folder, monkeypatch, capsys, files_that_fit
):
    before, room = files(folder), iter(range(files_that_fit))

    def sync(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", sync)
    assert main(RELEASE) == 1
    shown = capsys.readouterr()
    assert "No space left" in shown.err and "not charged" in shown.err and not shown.out
    assert files(folder) == before


def test_a_damaged_model_is_named_or_scores_as_before(folder):
    assert main(RELEASE) == 0
    whole, rows, path = (folder / "m.npz").read_bytes(), stays()[:5], folder / "damaged.npz"
    expected = mimicdp.load_model("m.npz").predict(rows)
    with np.load("m.npz") as stored:
        arrays = dict(stored)

    def damaged():
        for at in np.random.default_rng(0).integers(len(whole), size=60):
            yield path.write_bytes(whole[:at])
            yield path.write_bytes(whole[:at] + bytes([whole[at] ^ 255]) + whole[at + 1 :])
        for name, array in arrays.items():
            yield np.savez(path, **{key: arrays[key] for key in arrays if key != name})
            yield np.savez(path, **arrays | {name: np.array("{}")})
            if array.size > 1:
                yield np.savez(path, **arrays | {name: array[:-1]})

    refused = 0
    for _ in damaged():
        try:
            assert mimicdp.load_model(path).predict(rows).equals(expected)
        except mimicdp.InputError as error:
            assert "damaged.npz" in str(error)
            refused += 1
    assert refused > 100
