"""From a mesh and a UV texture back to a picture."""

import tensorflow as tf

from tf_pose3d.geometry.layout import GRID_SIZE, Layout, as_grid, grid_uv
from tf_pose3d.geometry.rasterize import Raster, Size, rasterize


def raster(mesh: tf.Tensor, layout: Layout, size: Size) -> Raster:
    """Rasterizes [B, 64 * 64, 3] meshes of faces."""
    return rasterize(mesh, layout.triangles, size, grid_uv(GRID_SIZE))


def _with_alpha(maps: tf.Tensor, alpha: tf.Tensor) -> tf.Tensor:
    maps = tf.convert_to_tensor(maps)
    return tf.concat([maps, tf.ones_like(maps[..., :1])], -1) * tf.repeat(
        alpha, maps.shape[-1] + 1, -1
    )


def draw(mesh: tf.Tensor, values: tf.Tensor, layout: Layout, size: Size) -> tf.Tensor:
    """Returns [B, H, W, K + 1]: [B, V, K] values at the vertices on black, then the coverage."""
    alpha = layout.vertex_validity.reshape(GRID_SIZE, GRID_SIZE, 1)
    return raster(mesh, layout, size).read(_with_alpha(as_grid(values), alpha), inset=0)


def render(
    mesh: tf.Tensor, texture: tf.Tensor, layout: Layout, size: Size, samples: int = 2
) -> tf.Tensor:
    """`draw` for [B, S, S, K] textures, in which it is differentiable.

    It takes `samples` squared samples in each pixel, for smooth edges.
    """
    alpha = tf.image.resize(layout.validity, texture.shape[1:3])
    fine = raster(mesh * samples, layout, (size[0] * samples, size[1] * samples))
    drawn = fine.read(_with_alpha(texture, alpha))
    return tf.nn.avg_pool2d(drawn, samples, samples, "VALID") if samples > 1 else drawn
