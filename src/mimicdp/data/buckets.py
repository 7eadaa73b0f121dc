"""Events sorted into files by patient, so that features are computed a few patients at a time."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from mimicdp.core.progress import progress

# Each is an open file during the scan.
MAX_BUCKETS = 200


@dataclass(frozen=True)
class Buckets:
    paths: tuple[Path, ...]

    @classmethod
    def in_folder(cls, folder: Path, wanted: int) -> "Buckets":
        count = min(max(wanted, 1), MAX_BUCKETS)
        return cls(tuple(folder / f"events{number}.arrow" for number in range(count)))

    @contextmanager
    def filling(self) -> Iterator[Callable[[pa.Table, np.ndarray], None]]:
        """Yield a function that stores events, given a whole number for the patient of each."""
        writers: dict[int, pa.RecordBatchStreamWriter] = {}
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)

        def add(events: pa.Table, patient: np.ndarray) -> None:
            for number, part in _by_bucket(events, patient % len(self.paths)):
                if number not in writers:
                    sink = stack.enter_context(self.paths[number].open("wb"))
                    writer = pa.ipc.new_stream(sink, part.schema, options=options)
                    writers[number] = stack.enter_context(writer)
                writers[number].write_table(part)

        with ExitStack() as stack:
            yield add

    def read(self, task: str) -> Iterator[pa.Table]:
        """Yield all the events of some patients at a time. `task` names the progress bar."""
        with progress(task, len(self.paths), "bucket") as report:
            for done, path in enumerate(self.paths, 1):
                if path.exists():
                    with path.open("rb") as stored:
                        yield pa.ipc.open_stream(stored).read_all()
                report(done)


def _by_bucket(events: pa.Table, bucket: np.ndarray) -> Iterator[tuple[int, pa.Table]]:
    bucket = bucket.astype(np.uint8)
    events = events.take(np.argsort(bucket, kind="stable"))
    counts = np.bincount(bucket)
    starts = np.cumsum(counts) - counts
    for number in np.flatnonzero(counts):
        yield int(number), events.slice(starts[number], counts[number])
