"""MNIST, anything in its format, and CIFAR-10 in its binary layout."""

import hashlib
import logging
import math
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from mimicdp.config.data import DataSettings
from mimicdp.core.columns import Column
from mimicdp.core.errors import InputError
from mimicdp.data.cohort import Cohort, Funnel, Purpose, stay_table
from mimicdp.data.locations import data_location, find_file
from mimicdp.data.reading.folders import as_folder
from mimicdp.data.reading.text import read_bytes
from mimicdp.data.workspace import Workspace

logger = logging.getLogger(__name__)

VALIDATION_EVERY = 10
MNIST_DIGEST = "06b0d1f124c4e5fa"
CIFAR_SHAPE = (3, 32, 32)
CIFAR_SIZES = (50_000, 10_000)
CIFAR_CLASSES = (
    "airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck",
)  # fmt: skip


@dataclass(frozen=True)
class Images:
    """`pixels` is images x channels x height x width."""

    pixels: np.ndarray
    classes: np.ndarray


def read(settings: DataSettings, workspace: Workspace, purpose: Purpose) -> Cohort:
    location = data_location(settings)
    read_files = _read_mnist if settings.source == "mnist" else _read_cifar
    name, class_names, train, test = read_files(location, workspace.folder)
    pixels = np.concatenate([train.pixels, test.pixels])
    channels, height, width = pixels.shape[1:]
    numbers, test_numbers = np.arange(len(train.pixels)), np.arange(len(test.pixels))
    stays = np.r_[np.char.mod("train%06d", numbers), np.char.mod("test%06d", test_numbers)]
    splits = np.where((numbers + 1) % VALIDATION_EVERY, "train", "val")
    funnel = Funnel(location)
    funnel.record("images", len(pixels))
    return Cohort(
        name,
        stay_table(stays, np.r_[splits, ["test"] * len(test_numbers)]),
        pixels.reshape(len(pixels), -1),
        [
            Column.numeric(f"pixel_{c}_{y}_{x}")
            for c, y, x in product(*map(range, pixels.shape[1:]))
        ],
        np.eye(len(class_names), dtype=np.int8)[np.r_[train.classes, test.classes]],
        class_names,
        funnel,
        kind="multiclass",
        image_shape=(channels, height, width),
    )


def _read_mnist(location: Path, scratch: Path) -> tuple[str, list[str], Images, Images]:
    folder = as_folder(location, scratch)
    digest, parts = hashlib.sha256(), []
    for part in ("train", "t10k"):
        pixels, classes = _idx(folder, f"{part}-images", 3), _idx(folder, f"{part}-labels", 1)
        if len(pixels) != len(classes):
            raise InputError(
                f"{location}: the {part} files have unequal numbers of images and labels."
            )
        parts.append(Images(pixels[:, None], classes))
        digest.update(pixels.tobytes() + classes.tobytes())
    train, test = parts
    if train.pixels.shape[1:] != test.pixels.shape[1:]:
        raise InputError(f"{location}: the train and t10k images differ in size.")
    # Fashion-MNIST has the same file names and sizes, so only the content tells them apart.
    name = "MNIST" if digest.hexdigest().startswith(MNIST_DIGEST) else "Images in MNIST's format"
    count = int(max(train.classes.max(), test.classes.max())) + 1
    return name, [str(number) for number in range(count)], train, test


def _idx(folder: Path, stem: str, dimensions: int) -> np.ndarray:
    name = f"{stem}-idx{dimensions}-ubyte"
    # An archive usually stays beside the file unpacked from it.
    path = find_file(folder, f"{name}.gz") or find_file(folder, name, name.replace("-idx", ".idx"))
    if path is None:
        raise InputError(f"{folder} has no {name}.gz. Unset data_dir to have MNIST downloaded.")
    content, start = read_bytes(path), 4 + 4 * dimensions
    if len(content) < start or content[:4] != bytes([0, 0, 8, dimensions]):
        raise InputError(f"{path} is not an IDX file of bytes. Download it again.")
    shape = np.frombuffer(content[4:start], ">u4").tolist()
    if not 0 < math.prod(shape) == len(content) - start:
        raise InputError(f"{path} is truncated: its size is not the one in its header.")
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)


def _read_cifar(location: Path, scratch: Path) -> tuple[str, list[str], Images, Images]:
    archive = find_file(location, "cifar-10-binary.tar.gz") if location.is_dir() else None
    folder = as_folder(archive or location, scratch, "cifar-10-batches-bin")
    batches = [path for n in range(1, 6) if (path := find_file(folder, f"data_batch_{n}.bin"))]
    if not batches or not (test_batch := find_file(folder, "test_batch.bin")):
        raise InputError(
            f"{location} has no data_batch_1.bin and test_batch.bin. CIFAR-10's binary version is "
            "needed, not its Python one; unset data_dir to have it downloaded."
        )
    train, test = _cifar_images(batches), _cifar_images([test_batch])
    sizes = len(train.pixels), len(test.pixels)
    if sizes != CIFAR_SIZES:
        logger.warning(
            "%d training and %d test images; CIFAR-10 has %d and %d.", *sizes, *CIFAR_SIZES
        )
    name = "CIFAR-10" if sizes == CIFAR_SIZES else "CIFAR-10 subset"
    return name, list(CIFAR_CLASSES), train, test


def _cifar_images(paths: list[Path]) -> Images:
    size, batches = 1 + math.prod(CIFAR_SHAPE), []
    for path in paths:
        content = np.frombuffer(read_bytes(path), np.uint8)
        if not len(content) or len(content) % size or content[::size].max() >= len(CIFAR_CLASSES):
            raise InputError(f"{path} is truncated, or not a CIFAR-10 batch. Download it again.")
        batches.append(content.reshape(-1, size))
    records = np.concatenate(batches)
    return Images(records[:, 1:].reshape(-1, *CIFAR_SHAPE), records[:, 0])
