"""An orthographic z-buffer in plain TensorFlow.

Pixel (row, column) has its centre at (column + 0.5, row + 0.5). A triangle owns the centres on its
top and left edges, so a mesh has no cracks.
"""

import tensorflow as tf

Size = tuple[int | tf.Tensor, int | tf.Tensor]  # height, width
# x, y and z, each [N]. Kept apart, they need no broadcasting, which costs more than arithmetic.
Point = list[tf.Tensor]

_DEPTH_STEPS = 1024.0  # to a pixel
_TRIANGLE_LIMIT = 2**24


def _centres_between(start: tf.Tensor, stop: tf.Tensor, limit: tf.Tensor) -> tf.RaggedTensor:
    """Lists, for each interval, the pixels below `limit` whose centres lie in [start, stop)."""
    first, last = (
        tf.cast(tf.clip_by_value(tf.math.ceil(x - 0.5), 0.0, tf.cast(limit, x.dtype)), tf.int32)
        for x in (start, stop)
    )
    return tf.ragged.range(first, last, row_splits_dtype=tf.int32)


def _at_height(upper: Point, lower: Point, y: tf.Tensor) -> Point:
    share = (y - upper[1]) / (lower[1] - upper[1])
    return [a + (b - a) * share for a, b in zip(upper, lower, strict=True)]


def _chosen(first: tf.Tensor, a: Point, b: Point) -> Point:
    return [tf.where(first, x, y) for x, y in zip(a, b, strict=True)]


def _ordered(a: Point, b: Point, axis: int) -> tuple[Point, Point]:
    in_order = a[axis] <= b[axis]
    return _chosen(in_order, a, b), _chosen(in_order, b, a)


def rasterize(vertices: tf.Tensor, triangles: tf.Tensor, size: Size) -> tuple[tf.Tensor, tf.Tensor]:
    """Finds the nearest of [T, 3] triangles over [B, V, 3] vertices at each pixel.

    Returns its number, [B, H, W] with -1 for none, and its depth, [B, H, W], far away for none.
    """
    height, width = size
    batch, count = tf.shape(vertices)[0], tf.shape(triangles)[0]
    axes = tf.unstack(tf.reshape(tf.stop_gradient(vertices), [-1, 3]), axis=1)
    starts = tf.range(batch)[:, None] * tf.shape(vertices)[1]
    top, middle, bottom = (
        [tf.gather(axis, tf.reshape(starts + corner, [-1])) for axis in axes]
        for corner in tf.unstack(triangles, axis=1)
    )
    # Both triangles at an edge walk it from the top, so they round its crossings alike.
    top, middle = _ordered(top, middle, 1)
    middle, bottom = _ordered(middle, bottom, 1)
    top, middle = _ordered(top, middle, 1)

    rows = _centres_between(top[1], bottom[1], height)
    owner = rows.value_rowids()
    y = tf.cast(rows.values, tf.float32) + 0.5
    top, middle, bottom = ([tf.gather(x, owner) for x in point] for point in (top, middle, bottom))
    above = y < middle[1]
    short_edge = _at_height(_chosen(above, top, middle), _chosen(above, middle, bottom), y)
    left, right = _ordered(_at_height(top, bottom, y), short_edge, 0)
    slope = tf.math.divide_no_nan(right[2] - left[2], right[0] - left[0])

    columns = _centres_between(left[0], right[0], width)
    span = columns.value_rowids()
    along = tf.cast(columns.values, tf.float32) + 0.5 - tf.gather(left[0], span)
    depth = tf.gather(left[2], span) + along * tf.gather(slope, span)
    pixel = tf.gather((owner // count * height + rows.values) * width, span) + columns.values

    # With depth and triangle number in one integer, a single maximum is the whole depth test.
    keys = tf.cast(tf.round(depth * _DEPTH_STEPS), tf.int64) * _TRIANGLE_LIMIT
    keys += tf.gather(tf.cast(owner % count + 1, tf.int64), span)
    nearest = tf.math.unsorted_segment_max(keys, pixel, batch * height * width)
    nearest = tf.reshape(nearest, [batch, height, width])
    number = tf.cast(tf.bitwise.bitwise_and(nearest, _TRIANGLE_LIMIT - 1), tf.int32) - 1
    return number, tf.cast(nearest, tf.float32) / (_TRIANGLE_LIMIT * _DEPTH_STEPS)


def fragments(
    vertices: tf.Tensor, triangles: tf.Tensor, values: tf.Tensor, size: Size
) -> tuple[tf.Tensor, tf.Tensor]:
    """Interpolates [B, V, C] values at [B, V, 3] vertices over the pixels that a mesh covers.

    Returns those pixels, [N, 3] as (image, row, column), and their [N, C] values.
    """
    # It takes a second to import, and a stored graph runs without it.
    from tensorflow_graphics.math.interpolation import weighted  # noqa: PLC0415

    number, _ = rasterize(vertices, triangles, size)
    pixels = tf.cast(tf.where(number >= 0), tf.int32)
    corners = tf.gather(triangles, tf.gather_nd(number, pixels))
    corners += pixels[:, :1] * tf.shape(vertices)[1]
    centres = tf.cast(pixels[:, :0:-1], tf.float32)[:, None] + 0.5
    offsets = tf.gather(tf.reshape(vertices[..., :2], [-1, 2]), corners) - centres
    weights, _ = weighted.get_barycentric_coordinates(offsets, tf.zeros_like(centres))
    # Rounding in a sliver can put its own pixel outside it, or divide by zero.
    weights = tf.clip_by_value(tf.where(tf.math.is_finite(weights), weights, 1.0), 1e-9, 1.0)[:, 0]
    weights /= tf.reduce_sum(weights, axis=-1, keepdims=True)
    flat = tf.reshape(values, [-1, values.shape[-1]])
    return pixels, weighted.interpolate(flat, weights, corners[..., None], normalize=False)
