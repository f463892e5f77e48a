"""How hair, ears, neck and background follow a head that turns in its photo.

They lie on a sheet behind the face mesh. Beside the mesh the sheet has the mesh's depth and turns
with it; farther out it settles to the depth of the head's middle, and its rim stays where it is.
"""

import tensorflow as tf

from tf_pose3d.geometry import sampling
from tf_pose3d.geometry.layout import GRID_SIZE, Layout, as_grid, grid_triangles, grid_uv
from tf_pose3d.geometry.pose import Pose
from tf_pose3d.geometry.rasterize import Size, fragments
from tf_pose3d.geometry.unwrap import facing

_SHEET_SIZE = 40
RADIUS = 3.6  # in eye distances from the middle of the head; nothing farther away moves


def sheet(mesh: tf.Tensor, old: Pose, new: Pose, layout: Layout) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the sheet's [N, 3] vertices before and after a [V, 3] mesh turns."""
    flat = old.origin[:2] + (grid_uv(_SHEET_SIZE) * 2 - 1) * RADIUS * old.scale
    seen = facing(mesh[None])[..., 0] > 0
    seen &= layout.vertex_validity.reshape(1, GRID_SIZE, GRID_SIZE) > 0.5
    anchors = tf.boolean_mask(as_grid(mesh[None])[:, ::3, ::3], seen[:, ::3, ::3])
    squares = (flat[:, :1] - anchors[:, 0]) ** 2 + (flat[:, 1:] - anchors[:, 1]) ** 2
    squares /= old.scale**2
    distance = tf.sqrt(tf.reduce_min(squares, axis=1, keepdims=True))
    near_depth = tf.nn.softmax(squares / -0.02) @ anchors[:, 2:]
    depth = near_depth + (old.origin[2] - near_depth) * sampling.smoothstep(distance, 0.0, 0.6)
    before = tf.concat([flat, depth], axis=-1)
    shift = new.apply(old.undo(before)) - before
    # A skull keeps its outline as it turns. So hair that comes forward is stretched within that
    # outline, while hair that goes back slides behind the face and draws the background in.
    reach = 1.2 + 0.7 * sampling.smoothstep(shift[:, 2:] / old.scale, 0.3, -0.3)
    return before, before + shift * sampling.smoothstep(distance, reach, 0.05)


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
