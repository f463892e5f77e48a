"""Keeps an edit off a hand, a microphone or a lock of hair in front of the face."""

import keras
import tensorflow as tf

from tf_pose3d.editing.edits import Edit
from tf_pose3d.geometry.crop import Crop
from tf_pose3d.geometry.layout import as_grid, upsample
from tf_pose3d.geometry.pose import Pose
from tf_pose3d.geometry.sampling import blurred, grown, shrunk, smoothstep
from tf_pose3d.networks import matte

_SURE = 2.0  # A doubtful patch counts only beside one with this logit.


def clear(
    network: keras.Model, photo: tf.Tensor, at: Pose, mesh: tf.Tensor, visibility: tf.Tensor
) -> tf.Tensor:
    """Returns [64, 64, 1]: 0 at the vertices that the cover network finds something before."""
    crop = Crop.around_head(at)
    logits = network(crop.cut(photo, matte.SIZE)[None])[0]
    logits = crop.read(
        tf.debugging.check_numerics(logits, "cover network"), as_grid(mesh)[0, ..., :2]
    )
    near = grown(smoothstep(logits, _SURE - 1, _SURE), 21)
    # The back of the head lies under the same pixels, but a turn shows it without the hand.
    in_view = smoothstep(grown(visibility, 11), 0.0, 0.1)
    return 1 - near * smoothstep(logits, -1.0, 0.5) * in_view


def uncovered(edit: Edit, clear: tf.Tensor) -> Edit:
    """Returns the part of an edit that is in the clear. The mesh stops moving a little sooner."""
    share, free = upsample(clear), blurred(shrunk(clear, 5), 5)
    motion = tf.reshape(free, [-1, 1]) * edit.motion
    return Edit(1 + share * (edit.keep - 1), share * edit.paint, motion, edit.lift)
