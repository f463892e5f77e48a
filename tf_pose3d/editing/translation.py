"""Runs a user's paper-size 3DA-GAN on a completed texture, in place of the compact generators."""

import functools
from collections.abc import Callable

import keras
import tensorflow as tf

from tf_pose3d.attributes import PAPER_CODE
from tf_pose3d.editing import completion
from tf_pose3d.editing.edits import Edit
from tf_pose3d.errors import InputError
from tf_pose3d.geometry import landmarks, pose
from tf_pose3d.geometry.crop import Crop
from tf_pose3d.geometry.layout import MAP_SIZE, Layout
from tf_pose3d.networks import paper_discriminators, paper_generators
from tf_pose3d.store import Store

Builder = Callable[..., keras.Model]

# By a run's --network, what builds its generator and its discriminators.
BUILDERS: dict[str, tuple[Builder, Builder]] = {
    "cyclegan": (paper_generators.cyclegan, paper_discriminators.cyclegan),
    "stargan": (paper_generators.stargan, paper_discriminators.stargan),
    "cyclegan_2d": (
        functools.partial(paper_generators.cyclegan, position=False, code=False),
        paper_discriminators.quality,
    ),
    "stargan_2d": (
        functools.partial(paper_generators.stargan, position=False),
        paper_discriminators.stargan,
    ),
}


def square(points: tf.Tensor, layout: Layout) -> Crop:
    """Returns the part of a photo that the 2D baselines see: the face, with room for a fringe."""
    crop = Crop.around_head(pose.fit(points, layout.reference))
    return crop._replace(radius=crop.radius * 1.15)


class Translator(tf.Module):
    """A whole-picture generator. A new face has no labels, so A reads the bits that stay."""

    def __init__(self, variant: str, weights: Store) -> None:
        super().__init__()
        generator, discriminator = BUILDERS[variant]
        self.layout, self.generator = weights.layout, weights.load(variant, generator)
        header = weights.header(variant)
        self.attributes, self.size = header["attributes"], header["options"]["size"]
        self.reader = None
        if "code" in self.generator.input:
            self.reader = weights.load(f"{variant}.discriminator", discriminator)

    @classmethod
    def among(cls, variants: tuple[str, ...], weights: Store) -> Translator | None:
        """Returns the one of the variants that the weights hold, if any."""
        found = [variant for variant in variants if weights.has(variant)]
        if len(found) > 1:
            raise InputError(f"{weights.folders[0]}: holds both {' and '.join(found)}; keep one")
        return cls(found[0], weights) if found else None

    def change(self, picture: tf.Tensor, bit: tf.Tensor, **more: tf.Tensor) -> tf.Tensor:
        """Returns what setting a bit of the code adds to [1, S, S, 3] pictures from 0 to 1."""
        inputs = {"picture": 2 * picture - 1, **more}
        if self.reader is not None:
            own = tf.cast(self.reader(inputs["picture"])[1] > 0, tf.float32)
            inputs["code"] = tf.maximum(own, tf.one_hot(bit, len(PAPER_CODE)))
        result = tf.debugging.check_numerics(self.generator(inputs), "3DA-GAN's generator")
        return (result + 1) / 2 - picture

    @tf.function(
        input_signature=[
            tf.TensorSpec([MAP_SIZE, MAP_SIZE, 3]),
            tf.TensorSpec([landmarks.POINTS, 3]),
            tf.TensorSpec([], tf.int32),
            tf.TensorSpec([]),
        ]
    )
    def edit(self, texture: tf.Tensor, shape: tf.Tensor, bit: tf.Tensor, amount: tf.Tensor) -> Edit:
        position = completion.relative_position(self.layout.mesh(shape[None]), self.size)
        change = self.change(completion.shrink(texture[None], self.size), bit, position=position)
        change = tf.image.resize(change, (MAP_SIZE, MAP_SIZE), "bicubic")[0]
        return Edit.none()._replace(paint=amount * change * self.layout.validity)
