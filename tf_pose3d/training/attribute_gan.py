"""Trains the compact 3DA-GAN for one attribute. Its losses are in games.py."""

import functools
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from scipy.cluster.vq import kmeans2

from tf_pose3d import attributes
from tf_pose3d.attributes import STYLES
from tf_pose3d.data.attribute_batches import AttributeBatches
from tf_pose3d.data.records import Records
from tf_pose3d.editing.window import Window
from tf_pose3d.geometry import expression
from tf_pose3d.networks import tc_gan
from tf_pose3d.networks.attribute_generator import STYLE_SIZE
from tf_pose3d.networks.discriminator import PRESENCE
from tf_pose3d.store import Store
from tf_pose3d.training import own_attribute
from tf_pose3d.training.adversarial import AdversarialTrainer
from tf_pose3d.training.games import AttributeGame, generate
from tf_pose3d.training.settings import Settings
from tf_pose3d.training.trainer import Batch, BatchSource, joined

_STYLE_BATCHES = 48


class AttributeGAN(AdversarialTrainer):
    def __init__(self, settings: Settings, weights: Store) -> None:
        super().__init__(settings, weights)
        attribute = own_attribute.define(settings, weights)
        self.window = Window(attribute, weights.layout)
        like = attributes.find(settings.like).name if settings.like else attribute.name

        def make(part: str, **options: Any) -> tuple[keras.Model, keras.Model]:
            name = f"{attribute.name}.{part}"
            build = self.window.builders()[name]
            return self.network(name, build, start_from=f"{like}.{part}", **options)

        drawing = {"strands": settings.strands, "solid": settings.solid}
        self.add, self.averaged_add = make("add", average=True, **drawing)
        self.remove, self.averaged_remove = make("remove", average=True)
        self.discriminator, _ = make("discriminator", average=False)
        described = own_attribute.described(attribute, settings.styles)
        self.about[f"{attribute.name}.add"] = {"attribute": described}
        self.set_players([self.add, self.remove], [self.discriminator])

    @property
    def game(self) -> AttributeGame:
        networks = self.add, self.remove, self.discriminator
        return AttributeGame(self.settings, *networks, self.window.mask, self.window.judged)

    def batches(self, records: Records, split: str) -> BatchSource:
        return functools.reduce(joined, self.sources(records, split))

    def sources(self, records: Records, split: str) -> list[Any]:
        """Returns the `AttributeBatches` of the records, and of --mix."""
        completer = self.store.load("tc_gan", tc_gan.build)
        settings, size = self.settings, self.settings.batch_size
        limit = settings.max_examples if split == "train" else 4 * size
        mixed = size // 2 if settings.mix else 0
        main = AttributeBatches(records, split, self.window, completer, limit, size - mixed)
        if settings.plainest < 1:
            main.keep_plainest(settings.plainest)
        if split == "train" and self.window.attribute.moves_shape:
            self.motion = expression.measure(*main.shapes())
        if not mixed:
            return [main]
        # A style is then read and drawn within one source, so styles can differ in sharpness.
        more = Records(Path(settings.mix), self.records_kind, self.store.layout.name)
        split = more.or_train(split)
        return [main, AttributeBatches(more, split, self.window, completer, limit, mixed)]

    def train_step(self, batch: Batch) -> dict[str, tf.Tensor]:
        return self.take_round(self.game.play, batch)

    def _presence(
        self, generator: keras.Model, face: Batch, style: tf.Tensor | None = None
    ) -> tf.Tensor:
        """Returns the discriminator's logits that faces have the attribute, after an edit."""
        texture = generate(generator, face, style)["texture"]
        return self.game.judge(texture, face["view"], tf.constant([0, 0]))[1][..., PRESENCE]

    def validate(self, batch: Batch) -> dict[str, tf.Tensor]:
        styles = tf.gather(self.averaged_add.get_layer("findings").styles, 0 * batch["shift"][:, 0])
        added = self._presence(self.averaged_add, batch["without"], styles)
        removed = -self._presence(self.averaged_remove, batch["with"])
        scores = {"added": added, "removed": removed}
        return {name: tf.reduce_mean(tf.sigmoid(logits)) for name, logits in scores.items()}

    def finish(self, batches: BatchSource) -> None:
        """Clusters the styles of real examples, and stores the plainer half, the plainest first."""
        drawn = [batches(tf.constant([0, i], tf.int64)) for i in range(_STYLE_BATCHES)]
        noise = np.random.default_rng(0).standard_normal(
            (len(drawn), self.settings.batch_size, STYLE_SIZE), np.float32
        )
        seen = [
            self.game.style(generate(self.averaged_remove, batch["with"]), jitter)
            for batch, jitter in zip(drawn, noise, strict=True)
        ]
        centres, _ = kmeans2(np.concatenate(seen), 2 * len(STYLES), minit="++", seed=0)
        face = drawn[0]["without"]

        def presence(style: np.ndarray) -> float:
            styles = tf.broadcast_to(np.float32(style), [len(face["view"]), STYLE_SIZE])
            return float(tf.reduce_mean(self._presence(self.averaged_add, face, styles)))

        findings = self.averaged_add.get_layer("findings")
        findings.styles.assign(np.stack(sorted(centres, key=presence, reverse=True)[: len(STYLES)]))
        if self.window.attribute.moves_shape:
            findings.motion.assign(self.motion)

    def preview(self, batch: Batch) -> list[tf.Tensor]:
        without, having = batch["without"], batch["with"]
        styles = self.averaged_add.get_layer("findings").styles
        count = np.arange(len(without["view"]))
        first, each = (tf.gather(styles, which) for which in (0 * count, count % len(STYLES)))
        return [
            without["texture"],
            generate(self.averaged_add, without, first)["texture"],
            generate(self.averaged_add, without, each)["texture"],
            having["texture"],
            generate(self.averaged_remove, having)["texture"],
        ]
