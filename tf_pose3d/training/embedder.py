"""Trains the embedder to pick out a person's other photo among those of a batch."""

import tensorflow as tf

from tf_pose3d.data.pair_batches import PairBatches
from tf_pose3d.data.records import Records
from tf_pose3d.networks import embedder
from tf_pose3d.store import Store
from tf_pose3d.training import losses
from tf_pose3d.training.settings import Settings
from tf_pose3d.training.trainer import Batch, BatchSource, Trainer


class EmbedderTrainer(Trainer):
    records_kind = "people"

    def __init__(self, settings: Settings, weights: Store) -> None:
        super().__init__(settings, weights)
        self.embedder, self.averaged = self.network("embedder", embedder.build, average=True)
        self.optimizer = self.make_optimizer(
            settings.optimizer, settings.learning_rate, self.embedder.trainable_weights
        )

    def batches(self, records: Records, split: str) -> BatchSource:
        return PairBatches(records, split, self.store.layout, self.settings.batch_size, "person")

    @staticmethod
    def _likeness(network: tf.Module, crops: tf.Tensor) -> tf.Tensor:
        vectors = network(tf.reshape(crops, [-1, *crops.shape[2:]]))[-1]
        return tf.matmul(vectors[::2], vectors[1::2], transpose_b=True)

    def train_step(self, batch: Batch) -> dict[str, tf.Tensor]:
        with tf.GradientTape() as tape:
            loss = losses.contrastive(self._likeness(self.embedder, batch["crops"]))
        self.descend(self.optimizer, tape.gradient(loss, self.embedder.trainable_weights))
        return {"contrastive": loss}

    def validate(self, batch: Batch) -> dict[str, tf.Tensor]:
        best = tf.argmax(self._likeness(self.averaged, batch["crops"]), 1, tf.int32)
        return {"rank_1": tf.reduce_mean(tf.cast(best == tf.range(len(best)), tf.float32))}

    def preview(self, batch: Batch) -> list[tf.Tensor]:
        """Under each face is the one that the embedder picks, then the right one."""
        first, second = tf.unstack(batch["crops"], axis=1)
        best = tf.argmax(self._likeness(self.averaged, batch["crops"]), 1)
        return [first, tf.gather(second, best), second]
