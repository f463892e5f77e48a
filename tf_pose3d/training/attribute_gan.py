"""Trains 3DA-GAN (section 3.3) for one attribute, in its CycleGAN variant.

The attribute code picks the network: `add` is G_a and `remove` is its inverse. Both directions
are trained at once, so each term of Eq. 15 is the mean of two. Q and A are heads of one trunk.
"""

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
from tf_pose3d.geometry import expression, sampling
from tf_pose3d.networks import tc_gan
from tf_pose3d.networks.attribute_generator import STYLE_SIZE
from tf_pose3d.networks.discriminator import PRESENCE, QUALITY, WITH, WITHOUT
from tf_pose3d.store import Store
from tf_pose3d.training import losses, own_attribute
from tf_pose3d.training.adversarial import AdversarialTrainer
from tf_pose3d.training.settings import Settings
from tf_pose3d.training.trainer import Batch, BatchSource, joined

_STYLE_NOISE = 0.3  # keeps the styles between two seen ones meaningful
_RAW_PENALTY = 2e-3  # keeps activations out of saturation, from which a shut matte never reopens
_STYLE_BATCHES = 48


def _generate(generator: keras.Model, face: Batch, style: tf.Tensor | None = None) -> Batch:
    """Returns a generator's outputs, with the edited `texture`."""
    if style is None:
        style = tf.zeros([len(face["texture"]), STYLE_SIZE])
    outputs = generator({**face, "style": style})
    return {**outputs, "texture": outputs["keep"] * face["texture"] + outputs["paint"]}


def _edited(face: Batch, outputs: Batch) -> Batch:
    """Returns a face after an edit, as a fixed input: the first half of a cycle cannot then learn
    to hide the original in its output for the second half to read."""
    return {**face, "texture": tf.stop_gradient(outputs["texture"])}


def _untouched(keep: tf.Tensor) -> tf.Tensor:
    """Returns 1 where an edit did next to nothing, and 0 on and beside what it changed.

    The inverse must paint over the latter wholly. Brightening a frame until it matches the skin
    would do in the map, but leave its ghost in a sharper photo.
    """
    change = tf.reduce_max(tf.abs(tf.stop_gradient(keep) - 1), axis=-1, keepdims=True)
    return sampling.smoothstep(tf.nn.max_pool2d(change, 3, 1, "SAME"), 0.45, 0.15)


def _as_coded(logits: tf.Tensor, code: tf.Tensor) -> tf.Tensor:
    """Picks A's verdict on each face for its [B, 1] code."""
    return logits[..., WITHOUT] * (1 - code) + logits[..., WITH] * code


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

    def batches(self, records: Records, split: str) -> BatchSource:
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
            return main
        # A style is then read and drawn within one source, so styles can differ in sharpness.
        more = Records(Path(settings.mix), self.records_kind, self.store.layout.name)
        split = more.or_train(split)
        return joined(main, AttributeBatches(more, split, self.window, completer, limit, mixed))

    def _judge(self, texture: tf.Tensor, view: tf.Tensor, shift: tf.Tensor) -> list[tf.Tensor]:
        shifted = tf.roll(texture * self.window.judged, shift, axis=(1, 2))
        return list(self.discriminator((shifted, view)))

    def _style(self, removed: Batch, noise: tf.Tensor) -> tf.Tensor:
        """The style that the inverse reads lets G_a put back the very thing that was removed."""
        return removed["style"] + _STYLE_NOISE * noise if self.settings.read_styles else noise

    def train_step(self, batch: Batch) -> dict[str, tf.Tensor]:
        settings, without, having = self.settings, batch["without"], batch["with"]
        noise, shift, size = batch["noise"], batch["shift"][0], batch["noise"].shape[0]
        # Phase one gives each generator faces that already have its code, so nothing may change.
        changing = tf.cast(self.step >= settings.phase_one_steps, tf.float32)
        to_add, to_remove = tf.cond(
            changing > 0, lambda: (without, having), lambda: (having, without)
        )
        real = tf.concat([without["texture"], having["texture"]], axis=0)
        real_view = tf.concat([without["view"], having["view"]], axis=0)
        source = tf.concat([to_remove["texture"], to_add["texture"]], axis=0)
        source_view = tf.concat([to_remove["view"], to_add["view"]], axis=0)
        code = tf.repeat([0.0, 1.0], size)[:, None]  # of the real and of the generated alike

        with tf.GradientTape(persistent=True) as tape:
            removed = _generate(self.remove, to_remove)
            style = self._style(removed, noise)
            added = _generate(self.add, to_add, tf.stop_gradient(style))
            undone = _generate(self.remove, _edited(to_add, added))
            fake = tf.concat([removed["texture"], added["texture"]], axis=0)
            cycled, start = undone["texture"], to_add["texture"]
            if settings.read_styles:
                redone = _generate(self.add, _edited(to_remove, removed), style)
                cycled, start = tf.concat([redone["texture"], cycled], axis=0), source
            on_real = self._judge(real, real_view, shift)
            on_fake = self._judge(fake, source_view, shift)
            real_a, fake_a = ([_as_coded(x, code) for x in heads] for heads in (on_real, on_fake))
            real_q, fake_q = on_real[0][..., QUALITY], on_fake[0][..., QUALITY]
            terms = {
                "quality": losses.adversarial(fake_q),
                "cycle": losses.reconstruction(cycled, start, self.window.judged),
                "masked": losses.reconstruction(fake, source, 1 - changing * self.window.mask),
                "attribute": sum(map(losses.adversarial, fake_a)) / 2,
                "change": sum(losses.reconstruction(o["keep"], 1.0) for o in (added, removed)) / 2,
                "matte": losses.reconstruction(undone["keep"], _untouched(added["keep"])),
                "discriminator_q": losses.discriminator(real_q, fake_q),
                "discriminator_a": sum(map(losses.discriminator, real_a, fake_a)) / 2,
                "presence": losses.classification(on_real[1][..., PRESENCE], code),
            }
            total = (  # Eq. 15
                settings.eta_qa * terms["quality"]
                + settings.eta_cc * terms["cycle"]
                + settings.eta_ra * terms["masked"]
                + settings.eta_av * terms["attribute"] * changing
                + settings.eta_change * terms["change"]
                + settings.eta_matte * terms["matte"]
                + _RAW_PENALTY * sum(tf.reduce_mean(o["raw"] ** 2) for o in (added, removed))
            )
            if settings.eta_detail:
                terms["detail"] = losses.detail(*(x * self.window.judged for x in (cycled, start)))
                total += settings.eta_detail * terms["detail"]
            if settings.eta_id:
                same = _generate(self.remove, without), _generate(self.add, having, style)
                kept = tf.concat([outputs["texture"] for outputs in same], axis=0)
                terms["identity"] = losses.reconstruction(kept, real)
                total += settings.eta_id * terms["identity"]
            # A real face under the wrong code is a negative for A too, which teaches it quickly.
            miscoded = losses.adversarial(-_as_coded(on_real[1], 1 - code))
            judging = terms["discriminator_a"] + 0.25 * (terms["presence"] + miscoded)
            judging += settings.eta_qa * terms["discriminator_q"]

        def score(texture: tf.Tensor) -> tf.Tensor:
            verdicts = self._judge(texture, real_view, shift)
            return sum(tf.reduce_mean(_as_coded(logits, code), axis=1) for logits in verdicts)

        self.update(tape, (total, judging), score, real)
        return terms

    def _presence(
        self, generator: keras.Model, face: Batch, style: tf.Tensor | None = None
    ) -> tf.Tensor:
        """Returns the discriminator's logits that faces have the attribute, after an edit."""
        texture = _generate(generator, face, style)["texture"]
        return self._judge(texture, face["view"], tf.constant([0, 0]))[1][..., PRESENCE]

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
            self._style(_generate(self.averaged_remove, batch["with"]), jitter)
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
            _generate(self.averaged_add, without, first)["texture"],
            _generate(self.averaged_add, without, each)["texture"],
            having["texture"],
            _generate(self.averaged_remove, having)["texture"],
        ]
