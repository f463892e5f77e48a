"""Writes a data set's records shard by shard, so that a broken run keeps the finished ones."""

import collections
import hashlib
import json
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from tf_pose3d import files
from tf_pose3d.data import records
from tf_pose3d.data.sources import Example, Folder
from tf_pose3d.errors import InputError


class Shard(NamedTuple):
    path: Path
    split: str
    names: list[str]
    fingerprint: str  # of all that goes into it

    @property
    def receipt(self) -> Path:
        """The file that says that the shard is finished, until the manifest does."""
        return self.path.with_suffix(".done")

    def result(self) -> dict[str, Any] | None:
        if self.path.is_file() and self.receipt.is_file():
            result = json.loads(self.receipt.read_text())
            if (result["fingerprint"], result["size"]) == (
                self.fingerprint,
                self.path.stat().st_size,
            ):
                return result
        return None


def _stamp(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None


def _plan(source: Folder, out: Path) -> Iterator[Shard]:
    shape = hashlib.sha256(source.weights.path("shape").read_bytes()).hexdigest()
    common = type(source).__name__, shape, source.attributes
    for split in dict.fromkeys(source.splits.values()):
        names = [name for name, its_split in source.splits.items() if its_split == split]
        for index, start in enumerate(range(0, len(names), records.SHARD_SIZE)):
            part = names[start : start + records.SHARD_SIZE]
            inputs = [(name, source.row(name), _stamp(source.root / name)) for name in part]
            fingerprint = hashlib.sha256(json.dumps([common, inputs]).encode()).hexdigest()
            yield Shard(out / records.shard_name(split, index), split, part, fingerprint)


def _in_order(source: Folder, names: list[str]) -> Iterator[tuple[str, Future[Example]]]:
    """Works on every core, but only a few photos ahead, so that memory stays flat."""
    workers = os.cpu_count() or 1
    ahead: collections.deque[tuple[str, Future[Example]]] = collections.deque()
    with ThreadPoolExecutor(workers + 1) as pool:
        for name in names:
            ahead.append((name, pool.submit(source.example, name)))
            if len(ahead) > 4 * workers:
                yield ahead.popleft()
        yield from ahead


def write_shard(source: Folder, shard: Shard, tick: Callable[[], object] = lambda: None) -> None:
    skipped = {}

    def examples() -> Iterator[bytes]:
        for name, example in _in_order(source, shard.names):
            tick()
            try:
                yield records.serialised(example.result())
            except InputError as error:
                skipped[name] = str(error)

    size = records.write_shard(shard.path, examples())
    with files.atomic(shard.receipt) as path:
        path.write_text(
            json.dumps({"fingerprint": shard.fingerprint, "size": size, "skipped": skipped})
        )


def _locally(source: Folder, shards: list[Shard]) -> None:
    total, left = len(source.splits), sum(len(shard.names) for shard in shards)
    with tqdm(desc="photos", total=total, initial=total - left, mininterval=1) as progress:
        for shard in shards:
            write_shard(source, shard, progress.update)


def write(
    source: Folder, out: Path, run: Callable[[Folder, list[Shard]], None] = _locally
) -> records.Manifest:
    """Writes a record for each photo with a face, and lists the others in the manifest.

    `run` calls `write_shard` for each unfinished shard.
    """
    records.check_free(out)
    manifest = records.Manifest("faces", source.layout.name, source.attributes)
    manifest.notes.extend(source.notes)
    shards = list(_plan(source, out))
    run(source, [shard for shard in shards if not shard.result()])
    for shard in shards:
        if (result := shard.result()) is None:
            raise InputError(f"{shard.path}: was not written; every worker must reach this folder")
        manifest.skipped |= result["skipped"]
        if count := len(shard.names) - len(result["skipped"]):
            manifest.add(shard.split, shard.path, count)
    if not manifest.counts:
        name, reason = next(iter(manifest.skipped.items()))
        raise InputError(f"{source.root}: no photo could be used ({name}: {reason})")
    manifest.write(out)
    for shard in shards:
        shard.receipt.unlink()
    return manifest
