"""How hair, ears, neck and background follow a head that turns in its photo.

They lie on a sheet behind the face mesh. Beside the mesh the sheet moves as the nearest part of
the face does; farther out it moves less, and its rim stays where it is.
"""

import tensorflow as tf

from tf_pose3d.geometry import regions, sampling
from tf_pose3d.geometry.crop import Crop
from tf_pose3d.geometry.layout import Layout, as_grid, grid_triangles, grid_uv
from tf_pose3d.geometry.pose import Pose
from tf_pose3d.geometry.rasterize import Size, fragments
from tf_pose3d.geometry.unwrap import facing

_SHEET_SIZE = 56
_RADIUS = 3.6  # in eye distances from the middle of the head; nothing farther away moves


def sheet(mesh: tf.Tensor, old: Pose, new: Pose, layout: Layout) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the sheet's [N, 3] vertices before and after a [V, 3] mesh turns."""
    flat = old.origin[:2] + (grid_uv(_SHEET_SIZE) * 2 - 1) * _RADIUS * old.scale
    front = as_grid(regions.at_vertices(layout, "front")[None])
    seen = ((facing(mesh[None]) > -0.1) & (front > 0.3))[..., 0]
    anchors = tf.boolean_mask(as_grid(mesh[None])[:, ::3, ::3], seen[:, ::3, ::3])
    squares = (flat[:, :1] - anchors[:, 0]) ** 2 + (flat[:, 1:] - anchors[:, 1]) ** 2
    squares /= old.scale**2
    distance = tf.sqrt(tf.reduce_min(squares, axis=1, keepdims=True))
    nearness = tf.nn.softmax(squares / -(0.02 + 0.3 * distance**2))

    # A tilt in the picture takes all the hair with it. The rest of the turn moves the face across
    # a skull that keeps its outline, so that motion dies out as soon as it can without folding.
    tilt = Crop.around_head(new).tilt - Crop.around_head(old).tilt
    tilt = tf.atan2(tf.sin(tilt), tf.cos(tilt))
    shift = nearness @ (_tilted(new.apply(old.undo(anchors)), -tilt, old) - anchors)
    reach = 0.3 + 1.3 * tf.norm(shift[:, :2], axis=1, keepdims=True) / old.scale
    before = tf.concat([flat, -distance * old.scale], axis=-1)
    after = before + shift * (1, 1, 0) * sampling.smoothstep(distance, tf.minimum(reach, 1.9), 0.1)
    return before, _tilted(after, tilt * sampling.smoothstep(distance[:, 0], 1.9, 0.5), old)


def _tilted(points: tf.Tensor, radians: tf.Tensor, about: Pose) -> tf.Tensor:
    centre = about.origin * (1, 1, 0)
    return Crop(centre[:2], tf.constant(1.0), radians).to_photo(points - centre)


def draw(
    photo: tf.Tensor, before: tf.Tensor, after: tf.Tensor, corner: tf.Tensor, size: Size
) -> tf.Tensor:
    """Draws a photo on the moved sheet, in a rectangle at (x, y) `corner`: [h, w, RGBA]."""
    local = after - tf.pad(corner, [[0, 1]])
    back = (before - after)[None, :, :2]
    pixels, shift = fragments(local[None], grid_triangles(_SHEET_SIZE), back, size)
    colour = sampling.bilinear(photo, tf.cast(pixels[:, :0:-1], tf.float32) + 0.5 + corner + shift)
    return tf.scatter_nd(
        pixels[:, 1:], tf.pad(colour, [[0, 0], [0, 1]], constant_values=1), [*size, 4]
    )
