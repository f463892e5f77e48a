"""Trains TC-GAN (section 3.2)."""

import functools
from pathlib import Path

import tensorflow as tf

from tf_pose3d.data.completion_batches import CompletionBatches
from tf_pose3d.data.records import Records
from tf_pose3d.data.view_pairs import ViewPairs
from tf_pose3d.editing import completion
from tf_pose3d.errors import InputError
from tf_pose3d.geometry import regions
from tf_pose3d.networks import discriminator, paper_discriminators, tc_gan
from tf_pose3d.store import Store
from tf_pose3d.training import losses
from tf_pose3d.training.adversarial import AdversarialTrainer
from tf_pose3d.training.settings import Settings
from tf_pose3d.training.trainer import Batch, BatchSource

_EYE_EMPHASIS = 5  # They are few texels, and the first that a viewer looks at.


def _relit_twin(truth: tf.Tensor, known: tf.Tensor) -> tf.Tensor:
    """Returns each texel's mirror image in the texel's own light, so that the two meet unseen."""
    tone = tf.nn.avg_pool2d((truth + 0.05) * known * known[:, :, ::-1], 8, 8, "VALID")
    near, wide = (tf.nn.avg_pool2d(tone, size, 1, "SAME") for size in (3, 9))
    tone = near + 0.05 * wide + 1e-5
    return truth[:, :, ::-1] * tf.image.resize(tone / tone[:, :, ::-1], truth.shape[1:3])


class TCGAN(AdversarialTrainer):
    """The truth is a photo's own texture, so losses count only where that photo shows it."""

    def __init__(self, settings: Settings, weights: Store) -> None:
        super().__init__(settings, weights)
        self.paper = settings.preset == "paper"
        if self.paper and settings.pairs:
            raise InputError("--pairs is for the compact preset")
        self.generator, self.averaged = self.network(
            "tc_gan", tc_gan.build, average=True, template=settings.template, preset=settings.preset
        )
        side = self.side = self.generator.output_shape[1]
        if self.paper:
            build, self.emphasis = functools.partial(paper_discriminators.quality, size=side), 1.0
        else:
            build = functools.partial(discriminator.build, (side, side), 1)
            eyes = regions.mask(weights.layout, "eye_openings")
            self.emphasis = 1 + _EYE_EMPHASIS * completion.shrink(eyes[None], side).numpy()
        self.discriminator, _ = self.network("tc_gan.discriminator", build, average=False)
        self.set_players([self.generator], [self.discriminator])

    def _complete(self, generator: tf.Module, batch: Batch) -> tf.Tensor:
        partial, seen = batch["shown"] * batch["seen"], batch["seen"]
        fill = generator((partial, seen, batch["position"]))
        return fill[..., 3:] if self.paper else tc_gan.blend(partial, seen, fill)

    def batches(self, records: Records, split: str) -> BatchSource:
        limit, size = self.settings.max_examples, self.settings.batch_size
        layout, paired = self.store.layout, size // 3 if self.settings.pairs else 0
        folders = [records]
        if self.settings.mix and split == "train":
            folders.append(Records(Path(self.settings.mix), "faces", layout.name))
        turned = CompletionBatches(folders, split, layout, limit, size - paired, self.side)
        if not paired:
            return turned
        real = ViewPairs(
            Records(Path(self.settings.pairs), "faces", layout.name), split, layout, paired
        )
        return lambda seed: tf.nest.map_structure(
            lambda *parts: tf.concat(parts, axis=0), real(seed), turned(seed)
        )

    def train_step(self, batch: Batch) -> dict[str, tf.Tensor]:
        settings, truth, known = self.settings, batch["truth"], batch["known"]
        # No photo shows both temples, so Eq. 3 never rewards copying one to the other.
        twin_only = (1 - known) * batch["seen"][:, :, ::-1]

        def judge(texture: tf.Tensor) -> tf.Tensor:
            if self.paper:
                return self.discriminator(2 * texture * known - 1)
            patches, whole = self.discriminator(
                (texture * known, tf.zeros_like(truth[:, 0, 0, :1]))
            )
            return patches + whole

        with tf.GradientTape(persistent=True) as tape:
            completed = self._complete(self.generator, batch)
            fake = judge(completed)
            terms = {
                "reconstruction": losses.reconstruction(completed, truth, known * self.emphasis),
                "adversarial": losses.adversarial(fake),
                "total_variation": losses.total_variation(completed),
                "mirror": losses.reconstruction(completed, _relit_twin(truth, known), twin_only),
                "discriminator": losses.discriminator(judge(truth), fake),
            }
            total = (  # Eq. 7
                settings.lambda_r * terms["reconstruction"]
                + settings.lambda_a * terms["adversarial"]
                + settings.lambda_tv * terms["total_variation"]
                + settings.lambda_mirror * terms["mirror"]
            )
        objectives = total, terms["discriminator"]
        self.update(tape, objectives, lambda real: tf.reduce_mean(judge(real), axis=1), truth)
        return terms

    def validate(self, batch: Batch) -> dict[str, tf.Tensor]:
        errors = (self._complete(self.averaged, batch) - batch["truth"]) ** 2
        error = losses.weighted_mean(errors, batch["known"] * (1 - batch["seen"]))
        return {"hidden_psnr": -10 * tf.math.log(error + 1e-10) / tf.math.log(10.0)}

    def preview(self, batch: Batch) -> list[tf.Tensor]:
        truth, completed = batch["truth"], self._complete(self.averaged, batch)
        return [truth * batch["seen"], completed, truth * batch["known"]]
