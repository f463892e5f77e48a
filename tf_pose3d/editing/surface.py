"""A face as a textured mesh for 3D programs."""

import functools
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy.spatial import KDTree

from tf_pose3d.editing.edits import Edit, Fitted
from tf_pose3d.geometry import pose, sampling, unwrap
from tf_pose3d.geometry.layout import GRID_SIZE, MAP_SIZE, Layout, as_grid, grid_uv

_METRES = np.array([0.09, -0.09, 0.09], np.float32)  # A usual outer eye distance; y turns up.
_LARGEST_TEXTURE = 4096


class Surface(NamedTuple):
    vertices: tf.Tensor  # [V, 3] in metres: x right, y up, and the face looks along z
    triangles: tf.Tensor  # [T, 3], anticlockwise from outside
    uv: tf.Tensor  # [V, 2], from the texture's bottom left corner
    texture: tf.Tensor  # uint8 [S, S, 3], with as many texels on the face as the photo has pixels


@functools.cache
def _trimmed(layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """Returns the grid's UVs and triangles within the head, with a smooth rim instead of steps."""
    inside = (np.argwhere(layout.validity[..., 0] > 0.9)[:, ::-1] + 0.5) / MAP_SIZE
    valid, uv = layout.vertex_validity > 0.9, grid_uv(GRID_SIZE)
    uv[~valid] = inside[KDTree(inside).query(uv[~valid])[1]]
    used, triangles = np.unique(
        layout.triangles[valid[layout.triangles].any(axis=1)], return_inverse=True
    )
    return uv[used], triangles.reshape(-1, 3).astype(np.int32)


def of(photo: tf.Tensor, face: Fitted, edit: Edit, layout: Layout) -> Surface:
    at, mesh = pose.fit(face.points, layout.reference), layout.mesh(face.points)
    side = tf.clip_by_value(
        tf.math.ceil(at.scale / unwrap.EYE_DISTANCE), MAP_SIZE, _LARGEST_TEXTURE
    )
    size = tf.cast([side, side], tf.int32)

    def enlarged(values: tf.Tensor) -> tf.Tensor:
        return tf.image.resize(values, size)

    def at_texels(grid: tf.Tensor) -> tf.Tensor:
        steps = (tf.range(side) + 0.5) / side * (GRID_SIZE - 1) + 0.5
        return sampling.bilinear(grid, tf.stack(tf.meshgrid(steps, steps), axis=-1))

    spacing = at.scale / (side * unwrap.EYE_DISTANCE)
    own = sampling.filtered(photo, at_texels(as_grid(mesh[None])[0, ..., :2]), spacing) / 255
    texture = enlarged(face.texture)
    texture += at_texels(face.visibility) ** 2 * (own - texture)
    texture = enlarged(edit.keep) * texture + enlarged(edit.paint)

    uv, triangles = _trimmed(layout)
    upright = as_grid((at.undo(mesh) + edit.motion)[None])[0]
    return Surface(
        sampling.bilinear(upright, uv * (GRID_SIZE - 1) + 0.5) * _METRES,
        tf.constant(triangles),
        tf.constant(uv * (1, -1) + (0, 1), tf.float32),
        tf.image.convert_image_dtype(texture, tf.uint8, saturate=True),
    )
