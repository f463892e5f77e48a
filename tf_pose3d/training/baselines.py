"""The paper's baselines: StarGAN and CycleGAN on crops of photos, with their own losses."""

from collections.abc import Callable

import keras
import tensorflow as tf

from tf_pose3d.data import translation_batches
from tf_pose3d.data.records import Records
from tf_pose3d.editing import translation
from tf_pose3d.errors import InputError
from tf_pose3d.training import losses
from tf_pose3d.training.paper_gan import WholePictureGAN, run
from tf_pose3d.training.trainer import Batch

_PENALTY = 10.0  # StarGAN's weight on the critic's gradient


class _Baseline(WholePictureGAN):
    records_kind = "labelled"

    def examples(self, records: Records, split: str) -> tf.data.Dataset:
        settings, layout = self.settings, self.store.layout
        return translation_batches.photos(records, split, layout, settings.turned, settings.size)


class StarGAN2D(_Baseline):
    """Choi et al., 2018: a Wasserstein critic that also classifies, and a cycle."""

    def train_step(self, batch: Batch) -> dict[str, tf.Tensor]:
        sides = batch["without"], batch["with"]
        face = tf.nest.map_structure(lambda *parts: tf.concat(parts, axis=0), *sides)
        real, mix = face["picture"], tf.concat([batch["mix"], 1 - batch["mix"]], axis=0)
        target = face["code"] + tf.concat([batch["bit"], -batch["bit"]], axis=0)
        bits = target.shape[-1]  # StarGAN sums its classifier's loss over them.
        with tf.GradientTape(persistent=True) as tape:
            fake = run(self.generator, face, code=target)
            (real_q, real_a), (fake_q, fake_a) = map(self.discriminator, (real, fake))
            between = tf.stop_gradient(real + mix * (fake - real))
            with tf.GradientTape() as inner:
                inner.watch(between)
                verdicts = self.discriminator(between)[0]
            terms = {
                "quality": -tf.reduce_mean(fake_q),
                "attribute": bits * losses.classification(fake_a, target),
                "cycle": losses.reconstruction(run(self.generator, face, picture=fake), real),
                "critic": losses.critic(real_q, fake_q),
                "penalty": losses.gradient_penalty(inner.gradient(verdicts, between)),
                "own_code": bits * losses.classification(real_a, face["code"]),
            }
            total = terms["quality"] + terms["attribute"] + self.settings.eta_cc * terms["cycle"]
            judging = terms["critic"] + _PENALTY * terms["penalty"] + terms["own_code"]
        self.update(tape, (total, judging))
        return terms


class CycleGAN2D(_Baseline):
    """Zhu et al., 2017: least squares both ways between two domains, so one attribute a run."""

    has_inverse = True

    def make_discriminators(
        self, make: Callable[..., tuple[keras.Model, keras.Model]], build: translation.Builder
    ) -> list[keras.Model]:
        if len(self.trained) > 1:
            raise InputError("cyclegan_2d learns one attribute: give --attribute")
        self.critics = [
            make(f"cyclegan_2d.{x}", build, average=False)[0] for x in ("with", "without")
        ]
        return list(self.critics)

    def train_step(self, batch: Batch) -> dict[str, tf.Tensor]:
        settings, sides = self.settings, (batch["without"], batch["with"])
        generators, ways = (self.generator, self.inverse), []
        with tf.GradientTape(persistent=True) as tape:
            for way, critic in enumerate(self.critics):
                there, back = generators[way], generators[1 - way]
                source, real = sides[way], sides[1 - way]
                fake = run(there, source)
                verdicts, cycled = critic(fake), run(back, source, picture=fake)
                ways.append(
                    {
                        "quality": losses.least_squares(verdicts, 1.0),
                        "cycle": losses.reconstruction(cycled, source["picture"]),
                        "identity": losses.reconstruction(run(there, real), real["picture"]),
                        "discriminator": losses.least_squares(verdicts, 0.0) / 2
                        + losses.least_squares(critic(real["picture"]), 1.0) / 2,
                    }
                )
            terms = tf.nest.map_structure(tf.add, *ways)
            total = terms["quality"] + settings.eta_cc * terms["cycle"]
            total += settings.eta_id * terms["identity"]
        self.update(tape, (total, terms["discriminator"]))
        return terms
