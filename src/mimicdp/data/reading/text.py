"""Files as bytes and text, whatever their compression, encoding and line ends."""

import codecs
import gzip
import io
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from isal import igzip, isal_zlib

from mimicdp.errors import InputError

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
_WINDOWS_FALLBACK = "mimicdp_cp1252"


def _decode_as_windows(error: UnicodeError) -> tuple[str, int]:
    """Bytes that are not UTF-8 occur only in names and free text, so no number depends on this."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "backslashreplace"), error.end


codecs.register_error(_WINDOWS_FALLBACK, _decode_as_windows)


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
            f"{name} is truncated or in an unexpected encoding. Save it again as UTF-8."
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
def open_text(path: Path, encoding: str | None = None) -> Iterator[tuple[TextIO, BinaryIO]]:
    """Yield the text, with plain line ends, and the stored file, whose position shows progress."""
    with explained(path), path.open("rb") as stored:
        # Browsers unpack a download and keep its name, so the content decides.
        unpacked = igzip.IGzipFile(fileobj=stored) if stored.peek(2)[:2] == GZIP_MAGIC else stored
        start = unpacked.read(64)
        unpacked.seek(0)
        for magic, kind in _FOREIGN_FORMATS.items():
            if start.startswith(magic):
                raise InputError(f"{path} is {kind}. Unpack it, or save it as CSV.")
        detected = _unicode_encoding(start)
        errors = "strict" if detected or encoding else _WINDOWS_FALLBACK
        yield io.TextIOWrapper(unpacked, detected or encoding or "utf-8-sig", errors), stored


def _unicode_encoding(start: bytes) -> str | None:
    if start.startswith(codecs.BOM_UTF8):
        return "utf-8-sig"
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even, odd = start[::2].count(0), start[1::2].count(0)
    if abs(even - odd) > len(start) / 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def read_bytes(path: Path, description: str | None = None) -> bytes:
    """The content of a small file, unpacked if it is gzipped."""
    with explained(description or path):
        content = path.read_bytes()
        content = gzip.decompress(content) if content.startswith(GZIP_MAGIC) else content
    refuse_web_page(description or path, content[:200].decode("utf-8-sig", "replace"))
    return content
