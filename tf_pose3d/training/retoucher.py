"""Trains the retoucher. Its losses are in games.py."""

import functools

import tensorflow as tf

from tf_pose3d.data.records import Records
from tf_pose3d.data.turn_batches import TurnBatches
from tf_pose3d.networks import discriminator, retoucher
from tf_pose3d.store import Store
from tf_pose3d.training import losses
from tf_pose3d.training.adversarial import AdversarialTrainer
from tf_pose3d.training.games import RetouchingGame, retouched
from tf_pose3d.training.settings import Settings
from tf_pose3d.training.trainer import Batch, BatchSource


class RetoucherTrainer(AdversarialTrainer):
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
        game = RetouchingGame(self.settings, self.generator, self.discriminator)
        return self.take_round(game.play, batch)

    def validate(self, batch: Batch) -> dict[str, tf.Tensor]:
        known = batch["guide"][..., 3:] * batch["matte"]
        pictures = {"before": batch["drawn"], "after": retouched(self.averaged, batch)}
        return {
            f"error_{name}": losses.weighted_mean(abs(x - batch["truth"]), known)
            for name, x in pictures.items()
        }

    def preview(self, batch: Batch) -> list[tf.Tensor]:
        made = tf.clip_by_value(retouched(self.averaged, batch), 0.0, 1.0)
        return [batch["drawn"], made, batch["truth"]]
