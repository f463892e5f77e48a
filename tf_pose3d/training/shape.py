"""Trains the shape network."""

import functools

import numpy as np
import tensorflow as tf

from tf_pose3d.data.records import Records
from tf_pose3d.data.shape_batches import ShapeBatches
from tf_pose3d.geometry import landmarks
from tf_pose3d.networks import shape
from tf_pose3d.store import Store
from tf_pose3d.training import losses
from tf_pose3d.training.settings import Settings
from tf_pose3d.training.trainer import Batch, BatchSource, Trainer

_CONFIDENCE_WEIGHT = 0.02
_TYPICAL_ERROR = 0.02


class ShapeTrainer(Trainer):
    records_kind = "shapes"

    def __init__(self, settings: Settings, weights: Store) -> None:
        super().__init__(settings, weights)
        build = functools.partial(shape.build, weights.layout.mean, weights.layout.basis)
        self.regressor, self.averaged = self.network("shape", build, average=True)
        self.optimizer = self.make_optimizer(
            settings.optimizer, settings.learning_rate, self.regressor.trainable_weights
        )
        # As in PRNet's weight mask, the eyes, nose and mouth count most.
        self.point_weights = np.ones(landmarks.POINTS, np.float32)
        self.point_weights[[landmarks.CHIN, *landmarks.IBUG_68[27:]]] = 2

    @property
    def options(self) -> dict[str, int]:
        return {**super().options, "depth": self.settings.depth}

    def batches(self, records: Records, split: str) -> BatchSource:
        source = ShapeBatches(records, split, self.store.layout)
        return functools.partial(source.at, size=self.settings.batch_size)

    def train_step(self, batch: Batch) -> dict[str, tf.Tensor]:
        with tf.GradientTape() as tape:
            points, logit = self.regressor(batch["crop"])
            distances = losses.point_distances(points, batch["points"], self.point_weights)
            distance = losses.weighted_mean(distances, batch["is_face"])
            # Under a root, loose crops and wrong labels do not drown the last tenth of a pixel.
            eased = losses.weighted_mean(2 * tf.sqrt(_TYPICAL_ERROR * distances), batch["is_face"])
            confidence = losses.classification(logit, batch["is_face"])
            total = eased + _CONFIDENCE_WEIGHT * confidence
        self.optimizer.apply(tape.gradient(total, self.regressor.trainable_weights))
        self.update_averages()
        return {"distance": distance, "confidence": confidence}

    def preview(self, batch: Batch) -> list[tf.Tensor]:
        points = tf.gather(self.averaged(batch["crop"])[0], landmarks.IBUG_68, axis=1).numpy()
        pixels = np.clip((points + 1) / 2 * shape.CROP_SIZE, 0, shape.CROP_SIZE - 1).astype(int)
        marked = batch["crop"].numpy()
        marked[np.arange(len(marked))[:, None], pixels[..., 1], pixels[..., 0]] = (0, 1, 0)
        return [batch["crop"], tf.constant(marked)]
