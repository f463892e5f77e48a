"""Writes a data set's records of faces."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from tf_pose3d import shards
from tf_pose3d.data import records
from tf_pose3d.data.sources import Folder
from tf_pose3d.errors import InputError


def _plan(source: Folder, out: Path) -> Iterator[tuple[str, shards.Shard]]:
    shape = hashlib.sha256(source.weights.path("shape").read_bytes()).hexdigest()
    common = type(source).__name__, shape, source.attributes
    for split in dict.fromkeys(source.splits.values()):
        names = [name for name, its_split in source.splits.items() if its_split == split]
        for index, start in enumerate(range(0, len(names), records.SHARD_SIZE)):
            part = names[start : start + records.SHARD_SIZE]
            inputs = [(name, source.row(name), shards.stamp(source.root / name)) for name in part]
            path = out / records.shard_name(split, index)
            yield split, shards.Shard(path, part, shards.fingerprint(common, inputs))


def write(source: Folder, out: Path, run: shards.Runner = shards.locally) -> records.Manifest:
    """Writes a record for each photo with a face, and lists the others in the manifest."""
    records.check_free(out)
    manifest = records.Manifest("faces", source.layout.name, source.attributes)
    manifest.notes.extend(source.notes)
    plan = list(_plan(source, out))
    manifest.skipped = shards.finish(source, [shard for _, shard in plan], run)
    for split, shard in plan:
        if count := sum(name not in manifest.skipped for name in shard.names):
            manifest.add(split, shard.path, count)
    if not manifest.counts:
        name, reason = next(iter(manifest.skipped.items()))
        raise InputError(f"{source.root}: no photo could be used ({name}: {reason})")
    manifest.write(out)
    for _, shard in plan:
        shard.receipt.unlink()
    return manifest
