"""From a mesh and a UV texture back to a picture."""

from collections.abc import Callable

import tensorflow as tf

from tf_pose3d.geometry import sampling
from tf_pose3d.geometry.layout import GRID_SIZE, MAP_SIZE, Layout, grid_uv
from tf_pose3d.geometry.rasterize import Size, fragments


def draw(
    mesh: tf.Tensor,
    values: tf.Tensor,
    shade: Callable[[tf.Tensor, tf.Tensor, tf.Tensor], tf.Tensor],
    layout: Layout,
    size: Size,
    samples: int | tf.Tensor,
) -> tf.Tensor:
    """Draws [B, V, 3] meshes, taking `samples` squared samples in each pixel for smooth edges.

    `shade` gives [N, C] colours for samples' [N, 3] (image, row, column), their [N, 2] UV, and the
    [B, V, K] `values` interpolated there. Returns [B, H, W, C + 1]: the colour on black, then the
    coverage.
    """
    batch, (height, width) = tf.shape(mesh)[0], size
    values = tf.concat([tf.tile(grid_uv(GRID_SIZE)[None], [batch, 1, 1]), values], axis=-1)
    factor = tf.cast(samples, tf.float32)
    fine = (height * samples, width * samples)
    where, values = fragments(mesh * factor, layout.triangles, values, fine)
    alpha = sampling.bilinear(layout.validity, values[:, :2] * MAP_SIZE) / factor**2
    shaded = tf.concat([shade(where, values[:, :2], values[:, 2:]) * alpha, alpha], axis=-1)
    pixels = where // [1, samples, samples]
    return tf.scatter_nd(pixels, shaded, [batch, height, width, shaded.shape[-1]])


def render(
    mesh: tf.Tensor, texture: tf.Tensor, layout: Layout, size: Size, samples: int = 2
) -> tf.Tensor:
    """Draws [B, V, 3] meshes with [B, S, S, C] textures; differentiable in the texture."""

    def shade(where: tf.Tensor, uv: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
        return sampling.bilinear(texture, uv * sampling.extent(texture), where[:, 0])

    return draw(mesh, mesh[..., :0], shade, layout, size, samples)
