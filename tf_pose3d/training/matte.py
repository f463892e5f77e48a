"""Trains the matte network, and the cover network, which is built like it."""

from pathlib import Path

import tensorflow as tf

from tf_pose3d.data.cover_batches import CoverBatches
from tf_pose3d.data.matte_batches import MatteBatches
from tf_pose3d.data.records import Records
from tf_pose3d.networks import matte
from tf_pose3d.store import Store
from tf_pose3d.training import devices, losses
from tf_pose3d.training.settings import Settings
from tf_pose3d.training.trainer import Batch, BatchSource, Trainer


class MatteTrainer(Trainer):
    records_kind = "mattes"

    def __init__(self, settings: Settings, weights: Store) -> None:
        super().__init__(settings, weights)
        self.segmenter, self.averaged = self.network(settings.network, matte.build, average=True)
        self.optimizer = self.make_optimizer(
            settings.optimizer, settings.learning_rate, self.segmenter.trainable_weights
        )

    def batches(self, records: Records, split: str) -> BatchSource:
        settings, layout = self.settings, self.store.layout
        if settings.network == "matte":
            return MatteBatches(records, split, layout, settings.batch_size)
        bare = [Records(Path(settings.mix), "people", layout.name)] if settings.mix else []
        return CoverBatches(records, bare, split, layout, settings.batch_size)

    def train_step(self, batch: Batch) -> dict[str, tf.Tensor]:
        with tf.GradientTape() as tape:
            logits = self.segmenter(batch["crop"])
            # Past the photo its edge pixels repeat, and so do their labels, less reliably.
            weights = 0.1 + batch["known"]
            loss = losses.classification(logits, batch["matte"], weights) * devices.share(weights)
        self.descend(self.optimizer, tape.gradient(loss, self.segmenter.trainable_weights))
        return {"matte": loss}

    def validate(self, batch: Batch) -> dict[str, tf.Tensor]:
        right = (self.averaged(batch["crop"]) > 0) == (batch["matte"] > 0.5)
        return {"accuracy": losses.weighted_mean(tf.cast(right, tf.float32), batch["known"])}

    def preview(self, batch: Batch) -> list[tf.Tensor]:
        mattes = tf.sigmoid(self.averaged(batch["crop"])), batch["matte"]
        return [batch["crop"], *(m * batch["crop"] + (1 - m) * (0, 1, 0) for m in mattes)]
