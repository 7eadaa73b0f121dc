"""Fetching open data, checked against its published checksum."""

import tempfile
import zipfile
import zlib
from functools import partial
from pathlib import Path, PurePosixPath

import pooch

from mimicdp.core.errors import InputError
from mimicdp.data.locations import Download

TIMEOUT_SECONDS = 60


def fetch(download: Download) -> None:
    """Put the file in place, whole and verified, unless it is there already."""
    address, _, member = download.url.partition("#")
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
    try:
        pooch.retrieve(
            address,
            known_hash=download.checksum,
            fname=download.path.name,
            path=download.path.parent,
            downloader=partial(_unzip, downloader, member) if member else downloader,
        )
    except (OSError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        origin = f"the archive {address}" if member else address
        raise InputError(
            f"{download.path.name} could not be downloaded: {_cause(error)}.\n"
            f"Get it from {origin} (checksum {download.checksum})\n"
            f"and put it at {download.path.absolute()}, then run snakemake again."
        ) from None


def _unzip(downloader: pooch.HTTPDownloader, member: str, url: str, path: str, _: None) -> None:
    """Store one file of an archive. The checksum is that file's, so repacking does no harm."""
    with tempfile.TemporaryFile() as packed:
        downloader(url, packed, None)
        with zipfile.ZipFile(packed) as archive:
            for name in archive.namelist():
                if PurePosixPath(name).name.lower() == member:
                    Path(path).write_bytes(archive.read(name))


def _cause(error: Exception) -> str:
    # pooch reports a wrong checksum as a plain ValueError. Every network error is an OSError.
    if not isinstance(error, OSError):
        return "what arrived has another checksum, as a proxy's login page would"
    if (response := getattr(error, "response", None)) is not None:
        return f"the server answered {response.status_code}"
    return error.strerror or "the connection failed"
