"""Sharded TFRecords and their manifest. records/README.md describes the format."""

import dataclasses
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import TracebackType

import numpy as np
import tensorflow as tf

from tf_pose3d import files
from tf_pose3d.errors import InputError
from tf_pose3d.geometry import landmarks

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
SHARD_SIZE = 1000

Value = bytes | str | np.ndarray

_BYTES = tf.io.FixedLenFeature([], tf.string)
_POINTS = tf.io.FixedLenFeature([landmarks.POINTS, 3], tf.float32)


@dataclasses.dataclass
class Manifest:
    kind: str  # a key of `schema`'s table
    layout: str
    attributes: list[str] = dataclasses.field(default_factory=list)
    counts: dict[str, int] = dataclasses.field(default_factory=dict)
    shards: dict[str, dict[str, int]] = dataclasses.field(default_factory=dict)
    skipped: dict[str, str] = dataclasses.field(default_factory=dict)
    notes: list[str] = dataclasses.field(default_factory=list)
    format_version: int = FORMAT_VERSION

    def add(self, split: str, shard: Path, count: int) -> None:
        self.shards.setdefault(split, {})[shard.name] = shard.stat().st_size
        self.counts[split] = self.counts.get(split, 0) + count

    def write(self, folder: Path) -> None:
        """Comes last, so that a manifest's presence means that the records are complete."""
        with files.atomic(folder / MANIFEST) as path:
            path.write_text(json.dumps(dataclasses.asdict(self), indent=1))

    def schema(self) -> dict[str, tf.io.FixedLenFeature]:
        count = len(self.attributes)  # TensorFlow cannot parse a feature of no values.
        labels = {"labels": tf.io.FixedLenFeature([count], tf.float32)} if count else {}
        angles = tf.io.FixedLenFeature([3], tf.float32)
        kinds = {
            "shapes": {"photo": _BYTES, "group": _BYTES},
            "mattes": {"photo": _BYTES, "matte": _BYTES},
            "turns": {"photo": _BYTES, "drawn": _BYTES, "guide": _BYTES, "matte": _BYTES},
            "labelled": {"photo": _BYTES, "group": _BYTES, **labels},
            "people": {"photo": _BYTES, "group": _BYTES, "person": _BYTES, "sitting": _BYTES},
            "faces": {"texture": _BYTES, "visibility": _BYTES, "angles": angles, **labels},
        }
        return {"name": _BYTES, "points": _POINTS, **kinds[self.kind]}


def _feature(value: Value) -> tf.train.Feature:
    if isinstance(value, np.ndarray):
        return tf.train.Feature(float_list=tf.train.FloatList(value=value.ravel().tolist()))
    return tf.train.Feature(bytes_list=tf.train.BytesList(value=[tf.compat.as_bytes(value)]))


def serialised(values: Mapping[str, Value]) -> bytes:
    features = tf.train.Features(feature={k: _feature(v) for k, v in values.items()})
    return tf.train.Example(features=features).SerializeToString(deterministic=True)


def shard_name(split: str, index: int) -> str:
    return f"{split}-{index:05d}.tfrecord"


def write_shard(shard: Path, serialised: Iterable[bytes]) -> int:
    """Writes a shard whole or not at all, and returns its size."""
    with files.atomic(shard) as path, tf.io.TFRecordWriter(str(path)) as writer:
        for record in serialised:
            writer.write(record)
    return shard.stat().st_size


def check_free(folder: Path) -> None:
    if (folder / MANIFEST).exists():
        raise InputError(f"{folder}: already holds records; choose another folder")


class Writer:
    """Writes records as they come, split by split."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        check_free(folder)
        self.folder, self.manifest = folder, manifest
        self._pending: dict[str, list[bytes]] = {}

    def add(self, split: str, values: Mapping[str, Value]) -> None:
        pending = self._pending.setdefault(split, [])
        pending.append(serialised(values))
        if len(pending) == SHARD_SIZE:
            self._flush(split)

    def _flush(self, split: str) -> None:
        shard = self.folder / shard_name(split, len(self.manifest.shards.get(split, ())))
        pending = self._pending.pop(split)
        write_shard(shard, pending)
        self.manifest.add(split, shard, len(pending))

    def __enter__(self) -> Writer:
        return self

    def __exit__(self, kind: type | None, error: object, trace: TracebackType | None) -> None:
        if kind is None:
            for split in list(self._pending):
                self._flush(split)
            self.manifest.write(self.folder)


class Records:
    """A folder of records, checked against its manifest and against the layout in use."""

    def __init__(self, folder: Path, kind: str, layout: str) -> None:
        path = folder / MANIFEST
        try:
            fields = json.loads(path.read_text())
            if fields["format_version"] != FORMAT_VERSION:
                raise InputError(f"{path}: format {fields['format_version']} needs a newer release")
            self.manifest = Manifest(**fields)
        except (OSError, json.JSONDecodeError, KeyError, TypeError) as error:
            raise InputError(f"{path}: not a manifest of records ({error})") from error
        if self.manifest.kind != kind:
            raise InputError(f"{path}: holds records of {self.manifest.kind}, not of {kind}")
        if self.manifest.layout != layout:
            raise InputError(f"{path}: made for UV layout {self.manifest.layout}, not {layout}")
        if not self.manifest.counts.get("train"):
            raise InputError(f"{path}: lists no training records")
        self.folder = folder

    def _shards(self, split: str) -> Iterator[str]:
        for name, size in self.manifest.shards[split].items():
            shard = self.folder / name
            if not shard.is_file() or shard.stat().st_size != size:
                raise InputError(f"{shard}: missing or truncated; it should have {size} bytes")
            yield str(shard)

    def read(self, split: str) -> tf.data.Dataset:
        """Returns a split's records in order, parsed, with their images still encoded."""
        schema = self.manifest.schema()
        dataset = tf.data.TFRecordDataset(list(self._shards(split)))
        return dataset.map(lambda record: tf.io.parse_single_example(record, schema))

    def whole(self, split: str) -> dict[str, tf.Tensor]:
        """Returns all of a split's records as columns in memory."""
        return self.read(split).batch(self.manifest.counts[split]).get_single_element()

    def or_train(self, split: str) -> str:
        """Returns the split if these records have it, and the training split otherwise."""
        return split if split in self.manifest.counts else "train"

    @property
    def preview_split(self) -> str:
        """The split to draw sample pictures from: faces not trained on, if there are any."""
        return self.or_train("validation")
