"""Built benchmark folders, PhysioNet 2012 and images."""

import gzip
import shutil
import tarfile

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mimicdp.core.errors import InputError


@pytest.fixture
def task_folder(reference, tmp_path):
    with tarfile.open(reference / "expected/demo/phenotyping.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "phenotyping"


def test_a_built_folder_equals_the_raw_tables_to_the_bit(reference, built, task_folder):
    raw = built(
        data_dir=reference / "mimic-iii-demo", resources_dir=reference / "benchmark-resources"
    )
    folder = built(source="benchmark", data_dir=task_folder)
    assert (folder.id, folder.series_id, folder.name) == (raw.id, raw.series_id, "MIMIC-III demo")
    assert raw.warnings == folder.warnings == []
    # Finished studies are keyed on the id, so it must outlast every change of code and library.
    assert raw.id == "994ce7e58bcedabf"


def test_broken_benchmark_folders(built, task_folder):
    def assert_refused(cause, **keys):
        with pytest.raises(InputError, match=cause) as caught:
            built(source="benchmark", data_dir=task_folder, **keys)
        assert "_episode" not in str(caught.value)

    assert_refused("task: mortality", task="mortality")
    episode = min(task_folder.glob("test/*episode*"))
    episode.write_bytes(episode.read_bytes()[:-9])
    assert_refused("test_listfile.csv is cut mid-line")
    episode.unlink()
    assert_refused("1 are missing")
    shutil.copy(task_folder / "test_listfile.csv", task_folder / "val_listfile.csv")
    assert_refused("a patient is in two")
    (task_folder / "val_listfile.csv").unlink()
    assert_refused("split_train_val")


def test_a_built_mortality_folder(built, task_folder):
    for path in task_folder.glob("*_listfile.csv"):
        table = pd.read_csv(path)
        table[["stay"]].assign(y_true=table.index % 2).to_csv(path, index=False)
    result = built(source="benchmark", data_dir=task_folder, task="mortality")
    assert result.read("features")["label|In-hospital mortality"].sum() == 40 + 7 + 9
    assert set(result.read("stays")["period_length"]) == {48}


def test_physionet_reaches_the_known_auc(reference, built):
    result = built(source="physionet2012", data_dir=reference / "physionet2012")
    table = result.read("features").set_index("split").drop(columns="stay")
    died = table.pop("label|In-hospital mortality")
    assert died.groupby("split").sum().to_dict() == {"train": 554, "val": 568, "test": 585}
    assert (result.name, result.features) == ("PhysioNet 2012", 37 * 42 + 7)
    assert "(no known parameter),2403" in (result.folder / "dropped_values.csv").read_text()
    groups = result.read("stays").set_index("stay").filter(like="group|")
    assert list(groups.loc["132539"]) == ["female", "45-64", "surgical"]
    steps = SimpleImputer(keep_empty_features=True), StandardScaler(), LogisticRegression(C=0.001)
    model = make_pipeline(*steps).fit(table.loc["train"], died["train"])
    auc = roc_auc_score(died["test"], model.decision_function(table.loc["test"]))
    assert auc == pytest.approx(0.84, abs=0.005)


@pytest.mark.parametrize(
    ("source", "name", "beside"),
    [
        ("physionet2012", "physionet2012/set-a.tar.gz", "Outcomes-a.txt"),
        ("cifar10", "cifar10-subset/cifar-10-binary.tar.gz", None),
        ("mnist", "mnist/train-images-idx3-ubyte.gz", None),
    ],
)
def test_truncated_archives(reference, built, tmp_path, source, name, beside):
    original = reference / name
    (tmp_path / original.name).write_bytes(original.read_bytes()[:100_000])
    if beside:
        shutil.copy(original.with_name(beside), tmp_path)
    with pytest.raises(InputError, match=f"{original.name} is truncated"):
        built(source=source, data_dir=tmp_path)


def test_mnist(reference, built):
    result = built(source="mnist", data_dir=reference / "mnist")
    assert (result.name, result.kind, result.image_shape) == ("MNIST", "multiclass", [1, 28, 28])
    assert result.rows == {"train": 54_000, "val": 6000, "test": 10_000}
    test = result.read("features").query("split == 'test'")
    assert list(test.filter(like="label|")[:5].to_numpy().argmax(1)) == [7, 2, 1, 0, 4]


def test_other_images_in_mnists_format(built, tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(30, 2, 3), dtype=np.uint8)
    for part in ("train", "t10k"):
        for name, array in [("images", pixels), ("labels", np.arange(30, dtype=np.uint8) % 3)]:
            header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
            path = tmp_path / f"{part}-{name}-idx{array.ndim}-ubyte.gz"
            path.write_bytes(gzip.compress(header + array.tobytes()))
    result = built(source="mnist", data_dir=tmp_path)
    assert (result.name, result.image_shape) == ("Images in MNIST's format", [1, 2, 3])
    np.testing.assert_array_equal(result.read("features").iloc[:30, 2:8], pixels.reshape(30, 6))
    assert built(source="mnist", data_dir=tmp_path, dataset_name="Shoes").name == "Shoes"


def test_cifar_subset(reference, built):
    path = reference / "cifar10-subset/cifar-10-binary.tar.gz"
    result = built(source="cifar10", data_dir=path.parent)
    assert (result.name, result.image_shape) == ("CIFAR-10 subset", [3, 32, 32])
    with tarfile.open(path) as archive:
        label, *pixels = archive.extractfile("cifar-10-batches-bin/test_batch.bin").read(3073)
    first = result.read("features").iloc[0]
    assert list(first.iloc[2:-10]) == pixels
    assert first[f"label|{result.labels[label]}"] == 1
