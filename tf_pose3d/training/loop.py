"""The one training loop. A batch depends only on the seed and the step, so a restart is exact."""

import dataclasses
import math
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from tqdm import tqdm

from tf_pose3d.data.records import Records
from tf_pose3d.errors import InputError
from tf_pose3d.store import Store
from tf_pose3d.training import devices, precision
from tf_pose3d.training.attribute_gan import AttributeGAN
from tf_pose3d.training.baselines import CycleGAN2D, StarGAN2D
from tf_pose3d.training.capg import CAPGGAN
from tf_pose3d.training.embedder import EmbedderTrainer
from tf_pose3d.training.judge import JudgeTrainer
from tf_pose3d.training.matte import MatteTrainer
from tf_pose3d.training.paper_gan import CycleGAN, StarGAN
from tf_pose3d.training.reporting import Reporter
from tf_pose3d.training.retoucher import RetoucherTrainer
from tf_pose3d.training.settings import Settings
from tf_pose3d.training.shape import ShapeTrainer
from tf_pose3d.training.tc_gan import TCGAN
from tf_pose3d.training.trainer import Batch, BatchSource, Trainer

TRAINERS: dict[str, type[Trainer]] = {
    "shape": ShapeTrainer,
    "matte": MatteTrainer,
    "cover": MatteTrainer,
    "judge": JudgeTrainer,
    "tc_gan": TCGAN,
    "retoucher": RetoucherTrainer,
    "3da_gan": AttributeGAN,
    "capg": CAPGGAN,
    "embedder": EmbedderTrainer,
    "cyclegan": CycleGAN,
    "stargan": StarGAN,
    "cyclegan_2d": CycleGAN2D,
    "stargan_2d": StarGAN2D,
}

_LOG_EVERY = 50
_VALIDATION_BATCHES = 4


def train(
    settings: Settings,
    weights: Store,
    records: Path,
    run_dir: Path,
    spread: tf.distribute.Strategy | None = None,
) -> None:
    """Trains up to the settings' last step, from the newest checkpoint in `run_dir` if any."""
    kind, spread = TRAINERS[settings.network], spread or tf.distribute.get_strategy()
    devices.check_batch(settings.batch_size, spread)
    source = Records(records, kind.records_kind, weights.layout.name)
    settings = dataclasses.replace(settings, precision=precision.resolve(settings.precision))
    keras.utils.set_random_seed(settings.seed)
    with precision.policy(settings.precision):
        with spread.scope():
            trainer = kind(settings, weights)
        _run(trainer, source, run_dir, spread)


def _resume(trainer: Trainer, folder: Path) -> tf.train.CheckpointManager:
    checkpoint = tf.train.Checkpoint(state=trainer.state())
    manager = tf.train.CheckpointManager(checkpoint, str(folder), max_to_keep=2)
    if newest := manager.latest_checkpoint:
        try:
            checkpoint.restore(newest).assert_consumed()
        except (ValueError, AssertionError, tf.errors.OpError) as error:
            raise InputError(
                f"{newest}: broken, or made with another width or optimiser"
            ) from error
    return manager


def stepper(
    trainer: Trainer, spread: tf.distribute.Strategy
) -> Callable[[Batch], dict[str, tf.Tensor]]:
    @tf.function
    def step(batch: Batch) -> dict[str, tf.Tensor]:
        terms = spread.run(lambda whole: trainer.train_step(devices.own_part(whole)), (batch,))
        trainer.update_averages()
        return {name: spread.reduce("MEAN", term, None) for name, term in terms.items()}

    return step


def feed(batches: BatchSource, start: int, settings: Settings) -> tf.data.Dataset:
    steps = tf.data.Dataset.range(start, settings.steps)
    return steps.map(lambda step: batches(tf.stack([settings.seed + 1, step]))).prefetch(2)


def _run(trainer: Trainer, records: Records, run_dir: Path, spread: tf.distribute.Strategy) -> None:
    settings, split = trainer.settings, records.preview_split
    batches = trainer.batches(records, "train")
    unseen = batches if split == "train" else trainer.batches(records, split)
    count = 1 if split == "train" else _VALIDATION_BATCHES
    held_out = [unseen(tf.constant([0, i], tf.int64)) for i in range(count)]
    # Runs of different networks can share a folder, which then serves as one `--model`.
    name = next(iter(trainer.exported)).partition(".")[0]
    manager = _resume(trainer, run_dir / "checkpoints" / name)
    reporter = Reporter(run_dir, name, settings) if devices.is_chief(spread) else None

    def save(step: int) -> None:
        if not all(np.isfinite(variable.numpy()).all() for variable in trainer.state()):
            raise FloatingPointError(f"a weight is not finite at step {step}")
        if reporter:
            trainer.finish(batches)
            manager.save(step)
            trainer.export_to(run_dir)
            scores = list(map(trainer.validate, held_out))
            means = {key: float(np.mean([each[key] for each in scores])) for key in scores[0]}
            reporter.scalars(split, means, step)
            reporter.samples(trainer.preview(held_out[0]), step)

    start, take_step = int(trainer.step), stepper(trainer, spread)
    dataset = feed(batches, start, settings)
    progress = tqdm(
        dataset, name, settings.steps, initial=start, mininterval=1, disable=not reporter
    )
    for step, batch in enumerate(progress, start + 1):
        terms = {term: float(loss) for term, loss in take_step(batch).items()}
        for term, value in terms.items():
            if not math.isfinite(value):
                raise FloatingPointError(f"the {term} loss is {value} at step {step}")
        if reporter:
            reporter.add(terms)
            if step % _LOG_EVERY == 0 or step == settings.steps:
                progress.set_postfix(reporter.losses(step), refresh=False)
        if step % settings.save_every == 0 and step < settings.steps:
            save(step)
    save(int(trainer.step))
