"""Trains CAPG-GAN (Hu, Wu, Yu, He and Sun, 2018) on pairs of views of one moment."""

import functools
from pathlib import Path

import keras
import tensorflow as tf

from tf_pose3d.data.pair_batches import PairBatches
from tf_pose3d.data.records import Records
from tf_pose3d.editing import rotation
from tf_pose3d.errors import InputError
from tf_pose3d.networks import capg, embedder
from tf_pose3d.store import Store
from tf_pose3d.training import losses
from tf_pose3d.training.adversarial import AdversarialTrainer
from tf_pose3d.training.settings import Settings
from tf_pose3d.training.trainer import Batch, BatchSource, joined

_MIXED = 4  # One pair in this many is from --mix.


def _embedder(path: str, weights: Store) -> keras.Model:
    if not path:
        return weights.load("embedder", embedder.build)
    try:
        return keras.saving.load_model(Path(path).absolute(), compile=False)
    except (ValueError, TypeError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path}: not a Keras model that can be loaded ({cause})") from error


class CAPGGAN(AdversarialTrainer):
    records_kind = "people"

    def __init__(self, settings: Settings, weights: Store) -> None:
        super().__init__(settings, weights)
        self.generator, self.averaged = self.network(
            "capg", capg.generator, average=True, preset=settings.preset
        )
        width = settings.width if settings.preset == "paper" else settings.width // 2
        self.agents = [
            self.network(
                f"capg.{name}",
                functools.partial(capg.discriminator, channels),
                average=False,
                width=width,
            )[0]
            for name, channels in (("ii", 3), ("pe", capg.MARKS))
        ]
        self.embedder = _embedder(settings.embedder, weights)
        self.set_players([self.generator], self.agents)

    def batches(self, records: Records, split: str) -> BatchSource:
        settings, layout = self.settings, self.store.layout
        mixed = max(settings.batch_size // _MIXED, 1) if settings.mix else 0
        main = PairBatches(records, split, layout, settings.batch_size - mixed, "sitting")
        if not mixed:
            return main
        more = Records(Path(settings.mix), self.records_kind, layout.name)
        return joined(PairBatches(more, split, layout, mixed, "sitting"), main)

    def _inputs(self, batch: Batch) -> list[tf.Tensor]:
        points = tuple(tf.unstack(batch["points"], axis=1))
        return rotation.inputs(self.generator, batch["crops"][:, 0], points, self.store.layout)

    def _features(self, pictures: tf.Tensor) -> list[tf.Tensor]:
        _, height, width, channels = self.embedder.input_shape
        pictures = tf.image.resize(pictures, (height or capg.SIZE, width or capg.SIZE))
        pictures = tf.image.rgb_to_grayscale(pictures) if channels == 1 else pictures
        outputs = tf.nest.flatten(self.embedder(pictures, training=False))
        return [tf.cast(x, tf.float32) for x in outputs]

    def train_step(self, batch: Batch) -> dict[str, tf.Tensor]:
        settings, inputs, target = self.settings, self._inputs(batch), batch["crops"][:, 1]
        conditions, known = (2 * inputs[0] - 1, inputs[2]), self._features(target)
        with tf.GradientTape(persistent=True) as tape:
            outputs = self.generator(inputs)
            turned = outputs[-1]
            real, fake = (
                [agent((x, given)) for agent, given in zip(self.agents, conditions, strict=True)]
                for x in (target, turned)
            )
            terms = {
                "pixel": losses.pixel(outputs, target),
                "ii": losses.adversarial(fake[0]),
                "pe": losses.adversarial(fake[1]),
                "identity": losses.identity(self._features(turned), known),
                "total_variation": losses.total_variation(turned) * turned[0].shape.num_elements(),
                "discriminator": sum(map(losses.discriminator, real, fake)),
            }
            total = (
                settings.lambda_r * terms["pixel"]
                + settings.lambda_a * (terms["ii"] + terms["pe"])
                + settings.lambda_ip * terms["identity"]
                + settings.lambda_tv * terms["total_variation"]
            )
        self.update(tape, (total, terms["discriminator"]))
        return terms

    def _turned(self, batch: Batch) -> tf.Tensor:
        return self.averaged(self._inputs(batch))[-1]

    def validate(self, batch: Batch) -> dict[str, tf.Tensor]:
        return {"pixel": losses.reconstruction(self._turned(batch), batch["crops"][:, 1])}

    def preview(self, batch: Batch) -> list[tf.Tensor]:
        return [batch["crops"][:, 0], self._turned(batch), batch["crops"][:, 1]]
