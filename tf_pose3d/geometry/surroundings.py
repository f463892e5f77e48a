"""How loose hair, the neck and the background follow a head that turns in its photo.

A skull keeps nearly the same outline as it turns. So these are only warped from its old outline to
its new one, and the warp dies out with distance.
"""

import tensorflow as tf

from tf_pose3d.geometry import head
from tf_pose3d.geometry.crop import Crop
from tf_pose3d.geometry.layout import grid_uv
from tf_pose3d.geometry.pose import Pose
from tf_pose3d.geometry.rasterize import Size
from tf_pose3d.geometry.sampling import smoothstep

REACH = 3.3  # in eye distances from the middle of the head; nothing farther away moves
_WARP_SIZE = 48


def sources(old: Pose, new: Pose, corner: tf.Tensor, size: Size) -> tf.Tensor:
    """Returns [h, w, 2]: where each pixel of the rectangle at (x, y) `corner` was before a turn."""
    (old_centre, before), (centre, after) = head.outline(old), head.outline(new)
    old_tilt, tilt = Crop.around_head(old).tilt, Crop.around_head(new).tilt
    extent, middle = tf.cast(tf.stack(size[::-1]), tf.float32), old.origin[:2]
    xy = corner + (grid_uv(_WARP_SIZE) * (_WARP_SIZE - 1) + 0.5) / _WARP_SIZE * extent
    upright = Crop(middle, old.scale, old_tilt).from_photo(xy)
    follows = smoothstep(tf.norm(upright, axis=1, keepdims=True), REACH - 0.3, 1.6)
    # The shoulders stay where they are. A tilt moves the sides most, so there it fades sooner.
    follows *= smoothstep(upright[:, 1:], 1.3, -0.2 - tf.maximum(tf.abs(upright[:, :1]) - 0.9, 0))

    # A tilt is applied as an angle: a share of its displacement would fold the picture.
    one, turn = tf.constant(1.0), tf.atan2(tf.sin(tilt - old_tilt), tf.cos(tilt - old_tilt))
    untilted = Crop(middle, one, turn * follows[:, 0]).from_photo(xy) + middle
    on_skull = Crop(centre, one, tilt).from_photo(xy) @ tf.linalg.inv(after) @ before
    exact = Crop(old_centre, one, old_tilt).to_photo(tf.pad(on_skull, [[0, 0], [0, 1]]))[:, :2]
    rest = exact - Crop(middle, one, turn).from_photo(xy) - middle
    shift = tf.reshape(untilted + follows * rest - xy, [_WARP_SIZE, _WARP_SIZE, 2])
    x, y = tf.meshgrid(*(tf.range(length, dtype=tf.float32) for length in tf.unstack(extent)))
    return corner + 0.5 + tf.stack([x, y], axis=-1) + tf.image.resize(shift, size)
