"""The one training loop. A batch depends only on the seed and the step, so a restart is exact."""

import collections
import math
from pathlib import Path

import keras
import tensorflow as tf
from tqdm import tqdm

from tf_pose3d import files
from tf_pose3d.data.records import Records
from tf_pose3d.errors import InputError
from tf_pose3d.store import Store
from tf_pose3d.training import precision
from tf_pose3d.training.attribute_gan import AttributeGAN
from tf_pose3d.training.judge import JudgeTrainer
from tf_pose3d.training.matte import MatteTrainer
from tf_pose3d.training.settings import Settings
from tf_pose3d.training.shape import ShapeTrainer
from tf_pose3d.training.tc_gan import TCGAN
from tf_pose3d.training.trainer import Trainer

TRAINERS: dict[str, type[Trainer]] = {
    "shape": ShapeTrainer,
    "matte": MatteTrainer,
    "judge": JudgeTrainer,
    "tc_gan": TCGAN,
    "3da_gan": AttributeGAN,
}

_LOG_EVERY = 50
_PREVIEW_COLUMNS = 12


def _sheet(rows: list[tf.Tensor]) -> tf.Tensor:
    lines = [tf.concat(tf.unstack(row[:_PREVIEW_COLUMNS]), axis=1) for row in rows]
    return tf.image.convert_image_dtype(tf.concat(lines, axis=0), tf.uint8, saturate=True)


def train(settings: Settings, weights: Store, records: Path, run_dir: Path) -> None:
    """Trains up to the settings' last step, from the newest checkpoint in `run_dir` if any."""
    kind = TRAINERS[settings.network]
    source = Records(records, kind.records_kind, weights.layout.name)
    keras.utils.set_random_seed(settings.seed)
    with precision.policy(settings.precision):
        trainer = kind(settings, weights)
        _run(trainer, source, run_dir)


def _run(trainer: Trainer, records: Records, run_dir: Path) -> None:
    settings = trainer.settings
    batches = trainer.batches(records, "train")
    split = records.preview_split
    preview_batch = (batches if split == "train" else trainer.batches(records, split))(
        tf.constant([0, 0], tf.int64)
    )
    state = trainer.state()
    # Runs of different networks can share a folder, which then serves as one `--model`.
    name = next(iter(trainer.exported)).partition(".")[0]
    manager = tf.train.CheckpointManager(
        tf.train.Checkpoint(state=state), str(run_dir / "checkpoints" / name), max_to_keep=2
    )
    if newest := manager.latest_checkpoint:
        try:
            manager.checkpoint.restore(newest).assert_consumed()
        except (ValueError, AssertionError, tf.errors.OpError) as error:
            raise InputError(
                f"{newest}: broken, or made with another width or optimiser"
            ) from error
    writer = tf.summary.create_file_writer(str(run_dir / "logs" / name))

    def save(step: int) -> None:
        if not all(tf.reduce_all(tf.math.is_finite(v)) for v in state if v.dtype.is_floating):
            raise FloatingPointError(f"a weight is not finite at step {step}")
        trainer.finish(batches)
        manager.save(step)
        trainer.export_to(run_dir)
        sheet = _sheet(trainer.preview(preview_batch))
        tf.summary.image("samples", sheet[None], step)
        with files.atomic(run_dir / f"{name}.png") as path:
            path.write_bytes(tf.io.encode_png(sheet).numpy())

    start = int(trainer.step)
    dataset = tf.data.Dataset.range(start, settings.steps)
    dataset = dataset.map(lambda step: batches(tf.stack([settings.seed + 1, step]))).prefetch(2)
    train_step = tf.function(trainer.train_step)
    recent = collections.defaultdict(list)
    progress = tqdm(dataset, name, settings.steps, initial=start, mininterval=1)
    with writer.as_default():
        for step, batch in enumerate(progress, start + 1):
            for term, loss in train_step(batch).items():
                if not math.isfinite(value := float(loss)):
                    raise FloatingPointError(f"the {term} loss is {value} at step {step}")
                recent[term].append(value)
            if step % _LOG_EVERY == 0 or step == settings.steps:
                means = {term: sum(values) / len(values) for term, values in recent.items()}
                for term, mean in means.items():
                    tf.summary.scalar(f"loss/{term}", mean, step)
                progress.set_postfix(means, refresh=False)
                recent.clear()
            if step % settings.save_every == 0 and step < settings.steps:
                save(step)
        save(int(trainer.step))
    writer.close()
