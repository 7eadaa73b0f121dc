"""Files as bytes and text, whatever their compression, encoding and line ends."""

import codecs
import gzip
import io
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from pathlib import Path
from typing import Any, BinaryIO, TextIO, cast

import charset_normalizer
from isal import igzip, isal_zlib

from mimicdp.core.errors import InputError

GZIP_MAGIC = b"\x1f\x8b"
_FOREIGN_FORMATS = {
    b"PK\x03\x04": "a zip archive or an Excel workbook",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"BZh91AY": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
}
_UNPACKING_ERRORS: tuple[Any, ...] = (
    EOFError, zlib.error, isal_zlib.error, gzip.BadGzipFile, tarfile.TarError
)  # fmt: skip
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
ENCODINGS = ["ascii", "utf_8", "cp1252", "latin_1", *_WIDE]
STRAY_ZEROS = 4  # so many zero bytes may be damage in a cell
SAMPLE_BYTES = 1 << 18


@contextmanager
def explained(name: object) -> Iterator[None]:
    """Turn a failure to read or unpack the named file into a message without its content."""
    try:
        yield
    except _UNPACKING_ERRORS:
        raise InputError(
            f"{name} is truncated or damaged: it cannot be unpacked. Download or copy it again."
        ) from None
    except UnicodeError:
        raise InputError(
            f"{name} is truncated or in an unexpected encoding. Save it again as UTF-8. For your "
            "own table, you may set table.encoding instead: cp1252 is usual on Windows."
        ) from None
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}.") from None


def refuse_web_page(name: object, start: str) -> None:
    if start.lstrip().lower().startswith(("<!doctype", "<html", "<head", "<?xml", "<!--")):
        raise InputError(
            f"{name} is an HTML web page, probably a login page saved in place of the file. "
            "Log in and download it again."
        )


@contextmanager
def open_bytes(path: Path) -> Iterator[tuple[BinaryIO, BinaryIO]]:
    """Yield the unpacked content, and the stored file, whose position shows progress."""
    with explained(path), path.open("rb") as stored:
        # Browsers unpack a download and keep its name, so the content decides.
        unpacked = igzip.IGzipFile(fileobj=stored) if stored.peek(2)[:2] == GZIP_MAGIC else stored
        start = unpacked.read(8)
        unpacked.seek(0)
        for magic, kind in _FOREIGN_FORMATS.items():
            if start.startswith(magic):
                raise InputError(f"{path} is {kind}. Unpack it, or save it as CSV.")
        yield cast(BinaryIO, unpacked), stored


def encoding_of(content: bytes) -> str:
    """The encoding that fits all of the content.

    Only the start is judged as prose, since rows of numbers look like noise in every encoding.
    """
    matches = charset_normalizer.from_bytes(
        content, steps=1, chunk_size=64, threshold=inf, cp_isolation=ENCODINGS
    )
    # Many accents look like noise too. But only UTF-16 and UTF-32 write a header with zero bytes.
    wide = content[:256].count(0) > STRAY_ZEROS
    fitting = (each.encoding for each in matches)
    best = min(fitting, key=lambda name: ((name in _WIDE) != wide, name != "utf_8"))
    return codecs.lookup(best).name.replace("ascii", "utf-8")


def _sample(content: BinaryIO) -> bytes:
    """The start of the content, cut between two characters of any of the encodings."""
    start = content.read(SAMPLE_BYTES + 1)
    if len(start) <= SAMPLE_BYTES:
        return start
    # In UTF-8, the bytes 0x80 to 0xBF continue a character.
    cuts = (n for n in range(SAMPLE_BYTES, 0, -4) if not 0x80 <= start[n] <= 0xBF)
    return start[: next(cuts, SAMPLE_BYTES)]


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[tuple[TextIO, BinaryIO]]:
    """Yield the text, with plain line ends, and the stored file.

    Without an encoding, the start of the file decides, and later bytes that do not fit are
    replaced. That suits the large tables of which only numbers and ASCII codes are used.
    """
    with open_bytes(path) as (unpacked, stored):
        name = encoding or encoding_of(_sample(unpacked))
        unpacked.seek(0)
        name = "utf-8-sig" if name == "utf-8" else name
        yield io.TextIOWrapper(unpacked, name, "strict" if encoding else "replace"), stored


def read_bytes(path: Path, description: str | None = None) -> bytes:
    """The content of a small file, unpacked if it is gzipped."""
    with explained(description or path):
        content = path.read_bytes()
        content = gzip.decompress(content) if content.startswith(GZIP_MAGIC) else content
    refuse_web_page(description or path, content[:200].decode("utf-8-sig", "replace"))
    return content
