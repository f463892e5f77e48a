"""How loose hair, the neck and the background follow a head that turns in its photo.

A skull keeps nearly the same outline as it turns. So these are only warped from its old outline to
its new one, and the warp dies out with distance. In a slight turn they are also dragged along by
the ears and the jaw, so that nothing has to be painted.
"""

import tensorflow as tf

from tf_pose3d.geometry import head
from tf_pose3d.geometry.crop import Crop
from tf_pose3d.geometry.layout import grid_uv
from tf_pose3d.geometry.pose import Pose
from tf_pose3d.geometry.sampling import blurred, grown, pixel_centres, smoothstep, spread

REACH = 3.3  # in eye distances from the middle of the head; nothing farther away moves
_WARP_SIZE = 48
_STEEP = 0.45  # radians


def _around_skull(xy: tf.Tensor, old: Pose, new: Pose) -> tf.Tensor:
    """Returns where [N, 2] points were before a turn, going by the skull's outline alone."""
    (old_centre, before), (centre, after) = head.outline(old), head.outline(new)
    old_tilt, tilt = Crop.around_head(old).tilt, Crop.around_head(new).tilt
    middle = old.origin[:2]
    upright = Crop(middle, old.scale, old_tilt).from_photo(xy)
    follows = smoothstep(tf.norm(upright, axis=1, keepdims=True), REACH - 0.3, 1.6)
    one, turn = tf.constant(1.0), tf.atan2(tf.sin(tilt - old_tilt), tf.cos(tilt - old_tilt))
    # The shoulders stay where they are. A tilt moves the sides most, so there it fades sooner.
    stay = smoothstep(upright[:, 1:], -0.35 - tf.maximum(tf.abs(upright[:, :1]) - 0.9, 0), 1.3)
    # A steep tilt would fold the picture against them, so they give way to it.
    follows *= 1 - stay * tf.minimum(_STEEP / (tf.abs(turn) + 1e-6), 1.0)

    # A tilt is applied as an angle: a share of its displacement would fold the picture.
    untilted = Crop(middle, one, turn * follows[:, 0]).from_photo(xy) + middle
    on_skull = Crop(centre, one, tilt).from_photo(xy) @ tf.linalg.inv(after) @ before
    exact = Crop(old_centre, one, old_tilt).to_photo(tf.pad(on_skull, [[0, 0], [0, 1]]))[:, :2]
    return untilted + follows * (exact - Crop(middle, one, turn).from_photo(xy) - middle)


def drag(before: tf.Tensor, after: tf.Tensor, hold: tf.Tensor, old: Pose, new: Pose) -> tf.Tensor:
    """Returns the further shift that keeps the photo joined to a mesh's [..., 2] moved vertices.

    Each pulls as hard as its [..., 1] `hold`. The shift is [S, S, 2], in `Crop.around_hair(old)`.
    """
    before, after, hold = (tf.reshape(x, [-1, x.shape[-1]]) for x in (before, after, hold))
    cells = (Crop.around_hair(old).from_photo(after) + 1) * _WARP_SIZE / 2
    cells = tf.reverse(tf.cast(tf.clip_by_value(cells, 0, _WARP_SIZE - 1), tf.int32), [1])
    pulls = tf.concat([hold * (before - _around_skull(after, old, new)), hold], axis=1)
    sums, weight = tf.split(tf.scatter_nd(cells, pulls, [_WARP_SIZE, _WARP_SIZE, 3]), [2, 1], -1)
    shift = spread(tf.math.divide_no_nan(sums, weight), tf.minimum(4 * weight, 1.0))
    # The neck takes up the jaw's shift soon. The sides have room, and farther to go.
    near = smoothstep(weight, 0.0, 0.01)
    below = smoothstep(grid_uv(_WARP_SIZE)[::_WARP_SIZE, 1, None, None], 0.58, 0.7)
    sides, neck = (blurred(grown(near, size), size - 2) for size in (15, 9))
    return blurred(shift * (sides + below * (neck - sides)), 3)


def sources(
    old: Pose, new: Pose, dragged: tf.Tensor, corner: tf.Tensor, size: tf.Tensor
) -> tf.Tensor:
    """Returns [h, w, 2]: where each pixel of the rectangle at (x, y) `corner` was before a turn."""
    extent = tf.cast(size[::-1], tf.float32)
    xy = corner + (grid_uv(_WARP_SIZE) * (_WARP_SIZE - 1) + 0.5) / _WARP_SIZE * extent
    crop = Crop.around_hair(old)
    inside = smoothstep(tf.reduce_max(tf.abs(crop.from_photo(xy)), 1, keepdims=True), 1.0, 0.85)
    shift = _around_skull(xy, old, new) - xy + inside * crop.read(dragged, xy)
    shift = tf.reshape(shift + corner, [_WARP_SIZE, _WARP_SIZE, 2])
    return pixel_centres(size) + tf.image.resize(shift, size)
