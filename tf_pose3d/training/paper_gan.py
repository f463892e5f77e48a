"""Trains 3DA-GAN as printed (section 3.3): one generator for a five-bit code, on the whole map."""

import functools
from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from tf_pose3d import attributes
from tf_pose3d.data import faces, translation_batches
from tf_pose3d.data.records import Records
from tf_pose3d.editing import completion, translation
from tf_pose3d.errors import InputError
from tf_pose3d.geometry import regions
from tf_pose3d.networks import tc_gan
from tf_pose3d.store import Store
from tf_pose3d.training import losses
from tf_pose3d.training.adversarial import AdversarialTrainer
from tf_pose3d.training.settings import Settings
from tf_pose3d.training.trainer import Batch, BatchSource


def run(generator: keras.Model, face: Batch, **changed: tf.Tensor) -> tf.Tensor:
    """Calls a generator with the parts of a face that it takes."""
    return generator({name: changed.get(name, face[name]) for name in generator.input})


class WholePictureGAN(AdversarialTrainer):
    """What 3DA-GAN's variants and the 2D baselines share. Pictures run from -1 to 1."""

    has_inverse = False  # whether Eq. 11's inverse is a second network

    def __init__(self, settings: Settings, weights: Store) -> None:
        super().__init__(settings, weights)
        name, (generator, discriminator) = settings.network, translation.BUILDERS[settings.network]
        self.trained = list(attributes.PAPER_CODE)
        if settings.attribute:
            if (only := attributes.find(settings.attribute).name) not in self.trained:
                raise InputError(f"--attribute must be one of {', '.join(self.trained)}, or none")
            self.trained = [only]
        make = functools.partial(self.network, size=settings.size)
        drawer = functools.partial(make, build=generator, shortcut=settings.shortcut)
        self.generator, self.averaged = drawer(name, average=True)
        self.about[name] = {"attributes": self.trained}
        generators = [self.generator]
        if self.has_inverse:
            generators.append(drawer(f"{name}.inverse", average=False)[0])
        self.inverse = generators[-1]
        self.set_players(generators, self.make_discriminators(make, discriminator))

    def make_discriminators(
        self, make: Callable[..., tuple[keras.Model, keras.Model]], build: translation.Builder
    ) -> list[keras.Model]:
        self.discriminator, _ = make(f"{self.settings.network}.discriminator", build, average=False)
        return [self.discriminator]

    def examples(self, records: Records, split: str) -> tf.data.Dataset:
        raise NotImplementedError

    def batches(self, records: Records, split: str) -> BatchSource:
        settings = self.settings
        columns = faces.hold(self.examples(records, split), settings.max_examples)
        return translation_batches.TranslationBatches(
            columns, self.trained, self.store.layout, settings.batch_size
        )

    def _there_and_back(self, batch: Batch) -> list[tf.Tensor]:
        face = batch["without"]
        added = run(self.averaged, face, code=face["code"] + batch["bit"])
        return [face["picture"], added, run(self.inverse, face, picture=added)]

    def validate(self, batch: Batch) -> dict[str, tf.Tensor]:
        start, added, back = self._there_and_back(batch)
        return {
            "change": losses.reconstruction(added, start),
            "cycle": losses.reconstruction(back, start),
        }

    def preview(self, batch: Batch) -> list[tf.Tensor]:
        return [(x + 1) / 2 for x in (*self._there_and_back(batch), batch["with"]["picture"])]


class StarGAN(WholePictureGAN):
    """Eq. 15 on Tables 10 and 11. Eq. 11's inverse is the generator, given the face's own code."""

    def __init__(self, settings: Settings, weights: Store) -> None:
        super().__init__(settings, weights)
        places = (attributes.find(name).region for name in attributes.PAPER_CODE)
        masks = np.stack([regions.mask(weights.layout, place) for place in places])
        self.regions = completion.shrink(masks, settings.size).numpy()

    def examples(self, records: Records, split: str) -> tf.data.Dataset:
        completer, layout = self.store.load("tc_gan", tc_gan.build), self.store.layout
        return translation_batches.textures(records, split, layout, completer, self.settings.size)

    def train_step(self, batch: Batch) -> dict[str, tf.Tensor]:
        settings, source, real = self.settings, batch["without"], batch["with"]
        phase_two = tf.cast(self.step >= settings.phase_one_steps, tf.float32)
        changed = batch["bit"] * phase_two
        omega = 1 - tf.tensordot(changed, self.regions, 1)

        def target(logits: tf.Tensor) -> tf.Tensor:
            return tf.reduce_sum(logits * batch["bit"], axis=-1)

        with tf.GradientTape(persistent=True) as tape:
            fake = run(self.generator, source, code=source["code"] + changed)
            (real_q, real_a), (fake_q, fake_a) = map(self.discriminator, (real["picture"], fake))
            source_q, source_a = self.discriminator(source["picture"])
            terms = {
                "quality": losses.adversarial(fake_q),  # Eq. 10
                "masked": losses.reconstruction(fake, source["picture"], omega),  # Eq. 12
                "attribute": losses.adversarial(target(fake_a)) * phase_two,  # Eq. 14
                "discriminator_q": losses.discriminator(tf.concat([real_q, source_q], 0), fake_q),
                "discriminator_a": losses.discriminator(target(real_a), target(fake_a)),  # Eq. 13
                "own_code": losses.classification(source_a, source["code"]),
            }
            total = (  # Eq. 15
                settings.eta_qa * terms["quality"]
                + settings.eta_ra * terms["masked"]
                + settings.eta_av * terms["attribute"]
            )
            if settings.eta_id:  # Eq. 8
                kept = run(self.generator, real)
                terms["identity"] = losses.reconstruction(kept, real["picture"])
                total += settings.eta_id * terms["identity"]
            if settings.eta_cc:  # Eq. 11
                cycled = run(self.inverse, source, picture=fake)
                terms["cycle"] = losses.reconstruction(cycled, source["picture"])
                total += settings.eta_cc * terms["cycle"]
            judging = terms["discriminator_q"] + terms["discriminator_a"] + terms["own_code"]

        def score(picture: tf.Tensor) -> tf.Tensor:
            quality, attribute = self.discriminator(picture)
            return 2 * (tf.reduce_mean(quality, axis=1) + target(attribute))

        self.update(tape, (total, judging), score, real["picture"])
        return terms


class CycleGAN(StarGAN):
    """The same losses on Tables 12 to 14, with an inverse generator."""

    has_inverse = True
