"""Trains the judge, and fixes its thresholds on validation faces."""

import numpy as np
import tensorflow as tf

from tf_pose3d.data.judge_batches import JudgeBatches
from tf_pose3d.data.records import Records
from tf_pose3d.evaluation import metrics
from tf_pose3d.networks import judge
from tf_pose3d.store import Store
from tf_pose3d.training import devices, losses
from tf_pose3d.training.settings import Settings
from tf_pose3d.training.trainer import Batch, BatchSource, Trainer

_SMOOTHING = 0.02  # Some of CelebA's labels are wrong.


class JudgeTrainer(Trainer):
    records_kind = "labelled"

    def __init__(self, settings: Settings, weights: Store) -> None:
        super().__init__(settings, weights)
        self.classifier, self.averaged = self.network("judge", judge.build, average=True)
        self.optimizer = self.make_optimizer(
            settings.optimizer, settings.learning_rate, self.classifier.trainable_weights
        )
        self.classifier.get_layer("thresholds").logits.assign(np.zeros(len(judge.LABELS)))

    def batches(self, records: Records, split: str) -> BatchSource:
        batches = JudgeBatches(records, split, self.store.layout, self.settings.batch_size)
        if split == records.preview_split:
            self.validation = batches
        return batches

    def train_step(self, batch: Batch) -> dict[str, tf.Tensor]:
        known = tf.math.is_finite(batch["labels"])
        labels = tf.where(known, batch["labels"], 0.0) * (1 - _SMOOTHING) + _SMOOTHING / 2
        with tf.GradientTape() as tape:
            logits = self.classifier(batch["crop"])
            weights = tf.cast(known, tf.float32)
            loss = losses.classification(logits, labels, weights) * devices.share(weights)
        self.descend(self.optimizer, tape.gradient(loss, self.classifier.trainable_weights))
        return {"labels": loss}

    def validate(self, batch: Batch) -> dict[str, tf.Tensor]:
        right = (self.averaged(batch["crop"]) > 0) == (batch["labels"] == 1)
        return {"accuracy": tf.reduce_mean(tf.cast(right[batch["labels"] >= 0], tf.float32))}

    def finish(self, batches: BatchSource) -> None:
        faces, thresholds = self.validation, self.averaged.get_layer("thresholds").logits
        rows = np.flatnonzero(faces.real).tolist()
        crops = np.stack([faces.cut(row, np.zeros(4), False) for row in rows]) / np.float32(255)
        parts = np.array_split(crops, len(crops) // 256 + 1)
        logits = np.concatenate(list(map(self.averaged, parts))) + thresholds.numpy()
        thresholds.assign(
            [
                metrics.calibrated_threshold(scores[np.isfinite(truth)], truth[np.isfinite(truth)])
                for scores, truth in zip(logits.T, faces.labels[rows].T, strict=True)
            ]
        )

    def preview(self, batch: Batch) -> list[tf.Tensor]:
        """Under each face are bars for the judge's probabilities, then for its labels."""
        bars = tf.sigmoid(self.averaged(batch["crop"])), batch["labels"]
        size = (16, batch["crop"].shape[2])
        drawn = (tf.image.resize(x[:, None, :, None], size, "nearest") for x in bars)
        return [batch["crop"], *(tf.where(x >= 0, x, 0.5) * tf.ones(3) for x in drawn)]
