"""A step of the paper's 3DA-GAN, and how long the compact trainers wait for their input."""

import dataclasses
import importlib.util
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tensorflow as tf

from benchmarks.timing import Cost, row, warm
from tf_pose3d.data import made_up
from tf_pose3d.data.records import Records
from tf_pose3d.store import Store
from tf_pose3d.training import loop, precision
from tf_pose3d.training.settings import Settings

PAPER = Settings(network="cyclegan", width=64, batch_size=1, clip_norm=0, attribute="smile")
_COMPACT = (
    Settings(network="shape", width=32, depth=1, batch_size=128),
    Settings(network="tc_gan", template=True),
    Settings(network="3da_gan", attribute="glasses"),
    Settings(network="capg", width=24, batch_size=12),
)


def costs(settings: Settings, repeats: int) -> tuple[Cost, Cost]:
    """Returns the costs of a step on made-up records, and of the wait for its batch."""
    weights, kind, waits = Store(), loop.TRAINERS[settings.network], []
    policy = precision.policy(precision.resolve(settings.precision))
    with tempfile.TemporaryDirectory() as folder, policy:
        made_up.write(Path(folder), kind.records_kind, weights.layout, count=32)
        trainer = kind(settings, weights)
        records = Records(Path(folder), kind.records_kind, weights.layout.name)
        batches = iter(loop.feed(trainer.batches(records, "train"), 0, settings))
        take_step = loop.stepper(trainer, tf.distribute.get_strategy())

        def step() -> None:
            start, batch = time.perf_counter(), next(batches)
            waits.append(time.perf_counter() - start)
            take_step(batch)

        whole = warm(step, repeats)
    return whole, whole._replace(seconds=statistics.mean(waits[-(repeats + 1) // 2 :]))


def _pytorch() -> float | None:
    if not importlib.util.find_spec("torch"):
        return None
    command = [sys.executable, "-m", "benchmarks.pytorch_step"]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def main() -> None:
    for settings in _COMPACT:
        step, wait = costs(settings, 15)
        row(f"Waiting for a batch of `{settings.network}`", wait, "Its step", step.seconds)
    ours, work = costs(PAPER, 3)[0], "A step of the paper's 3DA-GAN, one face"
    plain = costs(dataclasses.replace(PAPER, precision="float32"), 2)[0]
    row(work, ours, "Float32 Keras", plain.seconds)
    row(work, ours, "Eager PyTorch", _pytorch())


if __name__ == "__main__":
    main()
