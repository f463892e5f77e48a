"""Writes shards on Apache Beam, for sets that are too large for one machine."""

import functools
import shlex
from collections.abc import Callable

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions

from tf_pose3d import shards


@functools.cache
def _job(make: Callable[..., shards.Job], recipe: tuple) -> shards.Job:
    """Networks cannot be pickled, so each worker loads its own, once."""
    return make(*recipe)


def _write(shard: shards.Shard, make: Callable[..., shards.Job], recipe: tuple) -> None:
    shards.write(_job(make, recipe), shard)


def runner(flags: str, make: Callable[..., shards.Job], *recipe: object) -> shards.Runner:
    """`flags` are Beam's own. A worker gets its job from `make(*recipe)`."""

    def run(_: shards.Job, left: list[shards.Shard]) -> None:
        with beam.Pipeline(options=PipelineOptions(shlex.split(flags))) as pipeline:
            _ = pipeline | beam.Create(left) | beam.Map(_write, make, recipe)

    return run
