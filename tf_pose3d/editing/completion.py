"""Texture completion: TC-GAN's generator, at its own size, applied to a full-size map."""

import keras
import tensorflow as tf

from tf_pose3d.geometry import regions, sampling
from tf_pose3d.geometry.layout import MAP_SIZE, Layout, as_grid, position_map, upsample
from tf_pose3d.networks import tc_gan


def shrink(maps: tf.Tensor, size: int) -> tf.Tensor:
    """Brings [B, 256, 256, C] maps to a generator's size, which divides 256."""
    return tf.nn.avg_pool2d(maps, MAP_SIZE // size, MAP_SIZE // size, "VALID")


def relative_position(mesh: tf.Tensor, size: int) -> tf.Tensor:
    """Returns U_p for the generator: a [B, V, 3] mesh without its place, size and tilt."""
    centred = mesh - tf.reduce_mean(mesh, axis=1, keepdims=True)
    grid = as_grid(centred[..., :2])
    down = tf.math.l2_normalize(tf.reduce_mean(grid[:, -1] - grid[:, 0], axis=1), axis=-1)
    axes = tf.stack([down[:, ::-1] * (1, -1), down], axis=-1)
    upright = tf.concat([centred[..., :2] @ axes, centred[..., 2:]], axis=-1)
    spread = tf.sqrt(tf.reduce_mean(upright**2, axis=(1, 2), keepdims=True))
    return position_map(upright / (2 * spread), size)


def edge_on(rotation: tf.Tensor, layout: Layout) -> tf.Tensor:
    """Returns [..., 64, 64, 1]: 1 on the eyes, nose and mouth of a face in profile."""
    profile = sampling.smoothstep(tf.abs(rotation[..., 2, 0]), 0.88, 0.95)[..., None, None, None]
    return profile * as_grid(regions.at_vertices(layout, "edge_on"))[0]


def trusted(visibility: tf.Tensor, edge_on: tf.Tensor) -> tf.Tensor:
    """From the front, features seen edge on are streaks. TC-GAN draws them anew from this hint."""
    return visibility * (1 - 0.85 * edge_on)


def complete(
    generator: keras.Model, texture: tf.Tensor, visibility: tf.Tensor, mesh: tf.Tensor
) -> tf.Tensor:
    """Fills the hidden texels of [B, 256, 256, 3] textures, given [B, 64, 64, 1] visibilities."""
    seen = upsample(visibility)
    partial, size = texture * seen, generator.output_shape[1]
    fill = generator((shrink(partial, size), shrink(seen, size), relative_position(mesh, size)))
    fill = tf.image.resize(tf.debugging.check_numerics(fill, "TC-GAN"), (MAP_SIZE, MAP_SIZE))
    return tf.clip_by_value(tc_gan.blend(partial, seen, fill), 0.0, 1.0)
