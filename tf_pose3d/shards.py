"""Long work on many photos, done shard by shard, so that a broken run keeps the finished ones."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from tqdm import tqdm

from tf_pose3d import files, threads
from tf_pose3d.errors import InputError


class Shard(NamedTuple):
    path: Path
    names: list[str]  # of its photos
    fingerprint: str  # of all that goes into it

    @property
    def receipt(self) -> Path:
        """The file that says that the shard is finished."""
        return self.path.with_suffix(".done")

    def skipped(self) -> dict[str, str] | None:
        """Returns the reason for each photo that was left out, or None if it is unfinished."""
        if self.path.is_file() and self.receipt.is_file():
            result = json.loads(self.receipt.read_text())
            size = self.path.stat().st_size
            if (result["fingerprint"], result["size"]) == (self.fingerprint, size):
                return result["skipped"]
        return None


class Job(Protocol):
    def make(self, name: str) -> Any:
        """Returns one photo's result, or raises InputError. Several threads call it at once."""

    def store(self, shard: Shard, results: Iterator[Any]) -> None:
        """Writes the shard's file, whole or not at all."""


Runner = Callable[[Job, list[Shard]], None]


def stamp(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None


def fingerprint(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def write(job: Job, shard: Shard, tick: Callable[[], object] = lambda: None) -> None:
    skipped = {}

    def results() -> Iterator[Any]:
        futures = threads.in_order(job.make, shard.names, (os.cpu_count() or 1) + 1)
        for name, result in zip(shard.names, futures, strict=True):
            try:
                yield result.result()
            except InputError as error:
                skipped[name] = str(error)
            tick()

    job.store(shard, results())
    size = shard.path.stat().st_size
    with files.atomic(shard.receipt) as path:
        path.write_text(
            json.dumps({"fingerprint": shard.fingerprint, "size": size, "skipped": skipped})
        )


def locally(job: Job, shards: list[Shard], /) -> None:
    total = sum(len(shard.names) for shard in shards)
    with tqdm(total=total, unit="photo", mininterval=1, disable=None) as progress:
        for shard in shards:
            write(job, shard, progress.update)


def finish(job: Job, shards: list[Shard], run: Runner) -> dict[str, str]:
    """Has `run` write each unfinished shard. Returns the reason for each photo that is left out."""
    run(job, [shard for shard in shards if shard.skipped() is None])
    reasons: dict[str, str] = {}
    for shard in shards:
        if (skipped := shard.skipped()) is None:
            raise InputError(f"{shard.path}: was not written; every worker must reach this folder")
        reasons |= skipped
    return reasons
