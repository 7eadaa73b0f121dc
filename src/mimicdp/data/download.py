"""Fetching open data, checked against its published checksum."""

import pooch

from mimicdp.data.locations import Download
from mimicdp.errors import InputError

TIMEOUT_SECONDS = 60


def fetch(download: Download) -> None:
    """Put the file in place, whole and verified, unless it is there already."""
    try:
        pooch.retrieve(
            download.url,
            known_hash=download.checksum,
            fname=download.path.name,
            path=download.path.parent,
            downloader=pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS),
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"{download.path.name} could not be downloaded: {_cause(error)}.\n"
            f"Get it from {download.url} (checksum {download.checksum})\n"
            f"and put it at {download.path.absolute()}, then run snakemake again."
        ) from None


def _cause(error: Exception) -> str:
    # pooch reports a wrong checksum as a plain ValueError; every network error is an OSError.
    if not isinstance(error, OSError):
        return "what arrived has another checksum, as a proxy's login page would"
    if (response := getattr(error, "response", None)) is not None:
        return f"the server answered {response.status_code}"
    return error.strerror or "the connection failed"
