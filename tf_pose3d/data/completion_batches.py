"""TC-GAN's batches (section 4): near-frontal faces, turned so that part of each is hidden."""

import tensorflow as tf

from tf_pose3d.data import faces
from tf_pose3d.data.records import Records
from tf_pose3d.editing import completion
from tf_pose3d.errors import InputError
from tf_pose3d.geometry import pose, unwrap
from tf_pose3d.geometry.layout import Layout, upsample
from tf_pose3d.networks.tc_gan import SIZE

# A frontal photo hides both temples, so their truth has to come from slightly turned ones.
_NEAR_FRONTAL = 28.0
_YAW_STEP = 15
_PITCH_SPREAD = 10.0


def turn(points: tf.Tensor, angles: tf.Tensor, layout: Layout) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the meshes of [B, 468, 3] points at [B, 3] angles, and their visibilities."""
    old = pose.fit(points, layout.reference)
    mesh = layout.mesh(old.turned(angles).apply(old.undo(points)))
    return mesh, unwrap.visibility(mesh, layout)


class CompletionBatches:
    def __init__(self, records: Records, split: str, layout: Layout, limit: int, size: int) -> None:
        frontal = records.read(split).filter(lambda record: faces.within(record, _NEAR_FRONTAL))
        columns = faces.hold(frontal, limit)
        if columns is None:
            raise InputError(
                f"{records.folder}: no {split} face is within {_NEAR_FRONTAL:g} degrees of frontal"
            )
        self._columns, self._layout, self._size = columns, layout, size

    def __call__(self, seed: tf.Tensor) -> dict[str, tf.Tensor]:
        """Returns the `truth`, where it is `known`, what the turn leaves `seen`, and U_p."""
        seeds, size = tf.random.experimental.stateless_split(seed, 3), self._size
        rows = faces.pick(self._columns, size, seeds[0])
        texture, known = tf.map_fn(faces.decode, rows, fn_output_signature=(tf.float32,) * 2)
        last = 90 // _YAW_STEP
        yaw = tf.random.stateless_uniform([size], seeds[1], -last, last + 1, tf.int32) * _YAW_STEP
        pitch = tf.random.stateless_normal([size], seeds[2], stddev=_PITCH_SPREAD)
        angles = tf.stack([tf.cast(yaw, tf.float32), pitch, tf.zeros(size)], axis=-1)
        mesh, seen = turn(rows["points"], angles, self._layout)
        return {
            "truth": completion.shrink(texture),
            "known": upsample(known, SIZE),
            "seen": upsample(tf.minimum(seen, known), SIZE),
            "position": completion.relative_position(mesh),
        }
