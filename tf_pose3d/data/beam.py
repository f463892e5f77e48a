"""Writes shards of face records on Apache Beam, for sets that are too large for one machine."""

import functools
from pathlib import Path

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions

from tf_pose3d.data import face_records, sources
from tf_pose3d.store import Store


@functools.cache
def _source(dataset: str, root: Path, table: Path | None, model: Path | None) -> sources.Folder:
    """Networks cannot be pickled, so each worker loads its own, once."""
    return sources.DATASETS[dataset](root, table, Store(model))


def _write(shard: face_records.Shard, recipe: tuple) -> None:
    face_records.write_shard(_source(*recipe), shard)


def run(recipe: tuple, options: list[str], shards: list[face_records.Shard]) -> None:
    """`recipe` is a data set's name, folder, label table and model. `options` are Beam's flags."""
    with beam.Pipeline(options=PipelineOptions(options)) as pipeline:
        _ = pipeline | beam.Create(shards) | beam.Map(_write, recipe)
