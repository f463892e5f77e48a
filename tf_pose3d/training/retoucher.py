"""Trains the retoucher."""

import functools

import tensorflow as tf

from tf_pose3d.data.records import Records
from tf_pose3d.data.turn_batches import TurnBatches
from tf_pose3d.networks import discriminator, retoucher
from tf_pose3d.store import Store
from tf_pose3d.training import losses
from tf_pose3d.training.adversarial import AdversarialTrainer
from tf_pose3d.training.settings import Settings
from tf_pose3d.training.trainer import Batch, BatchSource


def _retouched(network: tf.Module, batch: Batch) -> tf.Tensor:
    return retoucher.applied(batch["drawn"], network((batch["drawn"], batch["guide"])))


def _set_in(picture: tf.Tensor, batch: Batch, share: tf.Tensor = 1.0) -> tf.Tensor:
    """Lays the part of a picture that has a truth over the drawn turn."""
    return batch["drawn"] + share * batch["matte"] * (picture - batch["drawn"])


class RetoucherTrainer(AdversarialTrainer):
    """The truth counts only where the retoucher is free, since elsewhere a turn is softer.

    The discriminator sees it set into the drawn turn, so that it can tell a seam.
    """

    records_kind = "turns"

    def __init__(self, settings: Settings, weights: Store) -> None:
        super().__init__(settings, weights)
        self.generator, self.averaged = self.network("retoucher", retoucher.build, average=True)
        build = functools.partial(discriminator.build, (retoucher.SIZE,) * 2, 1)
        self.discriminator, _ = self.network(
            "retoucher.discriminator", build, average=False, width=max(settings.width * 2 // 3, 1)
        )
        self.set_players([self.generator], [self.discriminator])

    def batches(self, records: Records, split: str) -> BatchSource:
        return TurnBatches(records, split, self.settings.batch_size)

    def train_step(self, batch: Batch) -> dict[str, tf.Tensor]:
        settings, truth = self.settings, _set_in(batch["truth"], batch, batch["guide"][..., 3:])

        def judge(picture: tf.Tensor) -> tf.Tensor:
            view = tf.zeros_like(truth[:, 0, 0, :1])
            return tf.add(*self.discriminator((picture, view)))

        with tf.GradientTape(persistent=True) as tape:
            made = _set_in(_retouched(self.generator, batch), batch)
            fake = judge(made)
            terms = {
                "reconstruction": losses.reconstruction(made, truth),
                "adversarial": losses.adversarial(fake),
                "discriminator": losses.discriminator(judge(truth), fake),
            }
            total = (
                settings.lambda_r * terms["reconstruction"]
                + settings.lambda_a * terms["adversarial"]
            )
        objectives = total, terms["discriminator"]
        self.update(tape, objectives, lambda real: tf.reduce_mean(judge(real), axis=1), truth)
        return terms

    def validate(self, batch: Batch) -> dict[str, tf.Tensor]:
        known = batch["guide"][..., 3:] * batch["matte"]
        pictures = {"before": batch["drawn"], "after": _retouched(self.averaged, batch)}
        return {
            f"error_{name}": losses.weighted_mean(abs(x - batch["truth"]), known)
            for name, x in pictures.items()
        }

    def preview(self, batch: Batch) -> list[tf.Tensor]:
        made = tf.clip_by_value(_retouched(self.averaged, batch), 0.0, 1.0)
        return [batch["drawn"], made, batch["truth"]]
