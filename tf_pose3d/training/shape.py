"""Trains the shape network."""

import functools

import numpy as np
import tensorflow as tf

from tf_pose3d.data.records import Records
from tf_pose3d.data.shape_batches import ShapeBatches
from tf_pose3d.geometry import landmarks, regions
from tf_pose3d.geometry.layout import MAP_SIZE, Layout, position_map
from tf_pose3d.networks import shape
from tf_pose3d.store import Store
from tf_pose3d.training import devices, losses
from tf_pose3d.training.settings import Settings
from tf_pose3d.training.trainer import Batch, BatchSource, Trainer

_CONFIDENCE_WEIGHT = 0.02
_TYPICAL_ERROR = 0.02


def weight_mask(layout: Layout) -> np.ndarray:
    """PRNet's 16 : 4 : 3 : 0 for the 68 landmarks; the eyes, nose and mouth; the face; the rest."""
    features = sum(regions.mask(layout, name) for name in ("eye_openings", "nose", "lips"))
    weights = np.where(features > 0.5, 4, np.where(layout.validity > 0.5, 3, 0))
    columns, rows = (layout.point_uv[list(landmarks.IBUG_68)] * MAP_SIZE).astype(int).T
    weights[rows, columns] = 16
    return weights.astype(np.float32)


class ShapeTrainer(Trainer):
    records_kind = "shapes"

    def __init__(self, settings: Settings, weights: Store) -> None:
        super().__init__(settings, weights)
        build = functools.partial(shape.build, weights.layout)
        self.regressor, self.averaged = self.network(
            "shape",
            build,
            average=True,
            depth=settings.depth,
            preset=settings.preset,
            refined=settings.refined,
        )
        self.optimizer = self.make_optimizer(
            settings.optimizer, settings.learning_rate, self.regressor.trainable_weights
        )
        self.side, self.texel_weights = self.regressor.input_shape[1], weight_mask(weights.layout)
        # As in PRNet's weight mask, the eyes, nose and mouth count most.
        self.point_weights = np.ones(landmarks.POINTS, np.float32)
        self.point_weights[[landmarks.CHIN, *landmarks.IBUG_68[27:]]] = 2

    def batches(self, records: Records, split: str) -> BatchSource:
        source = ShapeBatches(records, split, self.store.layout, self.side)
        return functools.partial(source.at, size=self.settings.batch_size)

    def train_step(self, batch: Batch) -> dict[str, tf.Tensor]:
        is_face, share = batch["is_face"], devices.share(batch["is_face"])
        with tf.GradientTape() as tape:
            points, logit, *position = self.regressor(batch["crop"], training=True)
            distances = losses.point_distances(points, batch["points"], self.point_weights)
            terms = {"distance": losses.weighted_mean(distances, is_face) * share}
            if position:
                truth = position_map(self.store.layout.mesh(batch["points"]))
                errors = losses.position_error(position[0], truth, self.texel_weights)
                total = terms["position"] = losses.weighted_mean(errors, is_face) * share
            else:
                # Under a root, loose crops and wrong labels do not drown the last tenth of a pixel.
                eased = losses.weighted_mean(2 * tf.sqrt(_TYPICAL_ERROR * distances), is_face)
                terms["confidence"] = losses.classification(logit, is_face)
                total = eased * share + _CONFIDENCE_WEIGHT * terms["confidence"]
        self.descend(self.optimizer, tape.gradient(total, self.regressor.trainable_weights))
        return terms

    def validate(self, batch: Batch) -> dict[str, tf.Tensor]:
        points = self.averaged(batch["crop"])[0]
        distances = losses.point_distances(points, batch["points"], self.point_weights)
        return {"distance": losses.weighted_mean(distances, batch["is_face"])}

    def preview(self, batch: Batch) -> list[tf.Tensor]:
        points = tf.gather(self.averaged(batch["crop"])[0], landmarks.IBUG_68, axis=1).numpy()
        pixels = np.clip((points + 1) / 2 * self.side, 0, self.side - 1).astype(int)
        marked = batch["crop"].numpy()
        marked[np.arange(len(marked))[:, None], pixels[..., 1], pixels[..., 0]] = (0, 1, 0)
        return [batch["crop"], tf.constant(marked)]
