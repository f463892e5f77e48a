"""Reading records of faces."""

import tensorflow as tf

from tf_pose3d.geometry.layout import GRID_SIZE, MAP_SIZE

Face = dict[str, tf.Tensor]

_MAX_PITCH = 25.0


def within(record: Face, yaw: float) -> tf.Tensor:
    """Says whether a record's face is within `yaw` degrees of frontal, and nearly level."""
    return tf.reduce_all(tf.abs(record["angles"][:2]) <= (yaw, _MAX_PITCH))


def decode(record: Face) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns a record's [256, 256, 3] texture and [64, 64, 1] visibility, from 0 to 1."""
    texture = tf.io.decode_jpeg(record["texture"], 3, dct_method="INTEGER_ACCURATE")
    visibility = tf.io.decode_png(record["visibility"], 1)
    return (
        tf.cast(tf.ensure_shape(texture, [MAP_SIZE, MAP_SIZE, 3]), tf.float32) / 255,
        tf.cast(tf.ensure_shape(visibility, [GRID_SIZE, GRID_SIZE, 1]), tf.float32) / 255,
    )


def hold(dataset: tf.data.Dataset, limit: int) -> Face | None:
    """Returns a data set's first `limit` elements as columns in memory, or None if it is empty."""
    return next(iter(dataset.take(limit).batch(limit)), None)


def pick(columns: Face, count: int, seed: tf.Tensor) -> Face:
    """Draws rows from columns, with replacement."""
    size = len(next(iter(columns.values())))
    rows = tf.random.stateless_uniform([count], seed, 0, size, tf.int32)
    return {name: tf.gather(column, rows) for name, column in columns.items()}
