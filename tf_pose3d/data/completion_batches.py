"""TC-GAN's batches (section 4): faces turned so that part of each is hidden."""

import numpy as np
import tensorflow as tf

from tf_pose3d.data import faces
from tf_pose3d.data.records import Records
from tf_pose3d.editing import completion
from tf_pose3d.errors import InputError
from tf_pose3d.geometry import pose, sampling, unwrap
from tf_pose3d.geometry.layout import Layout, as_grid, grid_uv, upsample

# A frontal photo hides both temples, so their truth has to come from turned ones, which are drawn
# more often than their share.
_NEAR_FRONTAL = 55.0
_TURNED = 25.0
_MISFIT = 0.9 / 128  # map widths by which the fit of a profile errs, where it faces the camera
_YAW_STEP = 15
_PITCH_SPREAD = 10.0
_COLUMNS = ("texture", "visibility", "points", "angles")


def turn(points: tf.Tensor, angles: tf.Tensor, layout: Layout) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the meshes of [B, 468, 3] points at [B, 3] angles, and their visibilities."""
    old = pose.fit(points, layout.reference)
    mesh = layout.mesh(old.turned(angles).apply(old.undo(points)))
    return mesh, unwrap.visibility(mesh, layout)


def _misfitted(texture: tf.Tensor, mesh: tf.Tensor, yaw: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
    """Slides texels sideways, as a small error of the fit does on a surface seen obliquely."""
    size, side = len(texture), texture.shape[1]
    error = tf.image.resize(tf.random.stateless_normal([size, 4, 2, 1], seed), (side, side))
    error *= _MISFIT * side * tf.sin(yaw * pose.RADIANS)[:, None, None, None] ** 2
    error /= tf.maximum(upsample(unwrap.facing(as_grid(mesh)), side), 0.25)
    xy = grid_uv(side).reshape(side, side, 2) * (side - 1) + 0.5 + error * (1, 0)
    return sampling.bilinear(texture, xy, tf.range(size)[:, None, None])


def _frontal(records: Records, split: str, limit: int) -> faces.Face:
    frontal = records.read(split).filter(lambda record: faces.within(record, _NEAR_FRONTAL))
    if (columns := faces.hold(frontal, limit)) is None:
        raise InputError(
            f"{records.folder}: no {split} face is within {_NEAR_FRONTAL:g} degrees of frontal"
        )
    return columns


class CompletionBatches:
    """Holds up to `limit` faces of each folder. Batches have `size` maps of `side` texels."""

    def __init__(
        self, folders: list[Records], split: str, layout: Layout, limit: int, size: int, side: int
    ) -> None:
        held = [_frontal(records, split, limit) for records in folders]
        columns = {name: tf.concat([part[name] for part in held], axis=0) for name in _COLUMNS}
        self._columns, self._layout, self._size, self._side = columns, layout, size, side
        self._turned = np.abs(columns["angles"][:, 0]) > _TURNED
        self._rows = np.repeat(np.arange(len(self._turned)), 1 + 2 * self._turned)

    def __call__(self, seed: tf.Tensor) -> dict[str, tf.Tensor]:
        """Returns the `truth` and where it is `known`, what is `shown` where `seen`, and U_p."""
        seeds, size, side = tf.random.experimental.stateless_split(seed, 5), self._size, self._side
        chosen = faces.pick({"rows": self._rows}, size, seeds[0])["rows"]
        rows = {name: tf.gather(column, chosen) for name, column in self._columns.items()}
        texture, known = tf.map_fn(faces.decode, rows, fn_output_signature=(tf.float32,) * 2)
        last = 90 // _YAW_STEP
        yaw = tf.random.stateless_uniform([size], seeds[1], -last, last + 1, tf.int32) * _YAW_STEP
        # A turned photo is turned back, which hides the temple that it shows.
        back = tf.gather(self._turned, chosen)
        yaw = tf.cast(yaw, tf.float32) * tf.where(back, 0.12, 1.0)
        pitch = tf.random.stateless_normal([size], seeds[2], stddev=_PITCH_SPREAD)
        angles = tf.stack([yaw, pitch, tf.zeros(size)], axis=-1)
        mesh, seen = turn(rows["points"], angles, self._layout)
        trusted = completion.trusted(
            seen, completion.edge_on(pose.from_angles(angles), self._layout)
        )
        seen = tf.where(tf.random.stateless_uniform([size, 1, 1, 1], seeds[3]) < 0.7, trusted, seen)
        seen, truth = upsample(tf.minimum(seen, known), side), completion.shrink(texture, side)
        shown = _misfitted(truth, mesh, yaw, seeds[4])
        return {
            "shown": shown,
            "truth": truth + seen * (shown - truth),
            "known": upsample(known, side),
            "seen": seen,
            "position": completion.relative_position(mesh, side),
        }
