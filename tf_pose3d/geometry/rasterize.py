"""An orthographic z-buffer in plain TensorFlow.

Pixel (row, column) has its centre at (column + 0.5, row + 0.5). A triangle owns the centres on its
top and left edges, so a mesh has no cracks.

Depth, u and v are packed in one integer. All three are linear along a triangle's row, so that row
is one range of integers, and a single maximum is the whole depth test.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

Size = tuple[int | tf.Tensor, int | tf.Tensor]  # height, width
# x, y, z and so on, each [N]. Kept apart, they need no broadcasting, which costs more than sums.
Point = list[tf.Tensor]

_DEPTH_STEPS = 1024.0  # to a pixel
_WORD = 2**16
_ZERO, _UNIT = 256.0, 65024.0  # of u and v in their words. An empty pixel's are below zero.
_ROWS = 2**24


class Raster(NamedTuple):
    """What each pixel shows of a mesh."""

    keys: tf.Tensor  # int64 [B, ...]

    @property
    def covered(self) -> tf.Tensor:
        return self.keys > tf.int64.min

    @property
    def depth(self) -> tf.Tensor:
        """Far away where nothing is."""
        return tf.cast(self.keys, tf.float32) / (_WORD**2 * _DEPTH_STEPS)

    def read(self, maps: tf.Tensor, inset: float = 0.5) -> tf.Tensor:
        """Samples [B, R, C, K] maps at each pixel's UV, for [B, ..., K]; 0 where nothing is.

        The outer samples lie `inset` cells inside the unit square: a half for a texture's texels,
        and none for a grid's vertices.
        """
        maps, shape = tf.convert_to_tensor(maps), tf.shape(self.keys)
        last = tf.cast(tf.tile(tf.shape(maps)[1:3], [2]), tf.float32) - 1
        scale = (last + 2 * inset) / last / _UNIT
        # The third word is depth. The fourth, made 1, carries the offset into the same product.
        keys = tf.bitwise.bitwise_and(tf.reshape(self.keys, [-1]), _WORD**2 - 1) + _WORD**3
        words = tf.cast(tf.bitcast(keys, tf.uint16), tf.float32)
        rows = [scale * (0, 1, 0, 1), scale * (1, 0, 1, 0), 0 * last, -_ZERO * scale - inset / last]
        image = tf.broadcast_to(tf.range(shape[0])[:, None], [shape[0], tf.reduce_prod(shape[1:])])
        read = tf.image.crop_and_resize(
            maps, words @ tf.stack(rows), tf.reshape(image, [-1]), (1, 1)
        )
        read = tf.reshape(read, tf.concat([shape, tf.shape(maps)[-1:]], axis=0))
        return tf.ensure_shape(read, [*self.keys.shape, maps.shape[-1]])


def _centres_between(start: tf.Tensor, stop: tf.Tensor, limit: tf.Tensor) -> Point:
    """Returns the first pixel below `limit` with its centre in [start, stop), and their count."""
    first, last = (
        tf.clip_by_value(tf.math.ceil(x - 0.5), 0.0, tf.cast(limit, x.dtype)) for x in (start, stop)
    )
    return [first, last - first]


def _whole(x: tf.Tensor) -> tf.Tensor:
    return tf.cast(x, tf.int64)


def _ranges(start: tf.Tensor, count: tf.Tensor, step: tf.Tensor | int = 1) -> tf.Tensor:
    return tf.ragged.range(start, start + count * step, tf.cast(step, start.dtype)).values


def _taken(columns: Point, rows: tf.Tensor) -> Point:
    """Gathers from several columns at once, which costs little more than from one."""
    table = tf.gather(tf.transpose(tf.stack(columns)), rows)
    return tf.unstack(tf.transpose(table), len(columns))


def _at_height(upper: Point, lower: Point, y: tf.Tensor) -> Point:
    share = (y - upper[1]) / (lower[1] - upper[1])
    return [a + (b - a) * share for a, b in zip(upper, lower, strict=True)]


def _chosen(first: tf.Tensor, a: Point, b: Point) -> Point:
    return [tf.where(first, x, y) for x, y in zip(a, b, strict=True)]


def _ordered(a: Point, b: Point, axis: int) -> tuple[Point, Point]:
    in_order = a[axis] <= b[axis]
    return _chosen(in_order, a, b), _chosen(in_order, b, a)


def _planes(corners: list[Point]) -> list[Point]:
    """Returns for u and v: the first corner's, the slopes in x and y, the least and the most."""
    # It takes a second to import, and a stored graph runs without it.
    from tensorflow_graphics.math.interpolation import weighted  # noqa: PLC0415

    x, y = corners[0][:2]
    outline = tf.transpose([each for p in corners for each in (p[0] - x, p[1] - y)])
    steps = tf.broadcast_to(tf.eye(2), [len(x), 2, 2])
    weights, _ = weighted.get_barycentric_coordinates(tf.reshape(outline, [-1, 3, 2]), steps)
    weights = tf.transpose(tf.reshape(weights, [-1, 6]))
    weights = tf.unstack(tf.where(tf.math.is_finite(weights), weights, 0.0), 6)
    planes = []
    for a, b, c in list(zip(*corners, strict=True))[3:]:
        slopes = (weights[i] * (b - a) + weights[i + 1] * (c - a) for i in (1, 4))
        planes.append(
            [a, *slopes, tf.minimum(tf.minimum(a, b), c), tf.maximum(tf.maximum(a, b), c)]
        )
    return planes


def rasterize(
    vertices: tf.Tensor, triangles: tf.Tensor, size: Size, uv: np.ndarray | None = None
) -> Raster:
    """Finds the nearest of [T, 3] triangles over [B, V, 3] vertices at each of [B, H, W] pixels.

    With the vertices' [V, 2] `uv`, from 0 to 1, maps can be read there.
    """
    (height, width), (batch, count, _) = size, tf.unstack(tf.shape(vertices))
    axes = tf.unstack(tf.transpose(tf.reshape(tf.stop_gradient(vertices), [-1, 3])), 3)
    if uv is not None:
        axes += [tf.tile(np.float32(_ZERO + 1 + x * (_UNIT - 2)), [batch]) for x in uv.T]
    starts = tf.range(batch)[:, None] * count
    numbers = [tf.reshape(starts + corner, [-1]) for corner in tf.unstack(tf.transpose(triangles))]
    a, b, c = (tf.gather(axes[1], number) for number in numbers)
    first, rows = _centres_between(
        tf.minimum(tf.minimum(a, b), c), tf.maximum(tf.maximum(a, b), c), height
    )
    drawn = tf.reshape(tf.where(rows > 0), [-1])
    first, rows, *numbers = (tf.gather(x, drawn) for x in (first, rows, *numbers))
    corners = [_taken(axes, number) for number in numbers]
    # Both triangles at an edge walk it from the top, so they round its crossings alike.
    top, middle = _ordered(corners[0][:3], corners[1][:3], 1)
    middle, bottom = _ordered(middle, corners[2][:3], 1)
    top, middle = _ordered(top, middle, 1)

    spans = _ranges(tf.range(len(drawn), dtype=tf.int64) * _ROWS + _whole(first), _whole(rows))
    owner = tf.bitwise.right_shift(spans, _ROWS.bit_length() - 1)
    row = tf.cast(spans - owner * _ROWS, tf.int32)
    y = tf.cast(row, tf.float32) + 0.5
    points = [top, middle, bottom]
    if uv is not None:
        points += [corners[0][:2], *_planes(corners)]
    taken = _taken(tf.nest.flatten(points), owner)
    top, middle, bottom, *planes = tf.nest.pack_sequence_as(points, taken)
    above = y < middle[1]
    short_edge = _at_height(_chosen(above, top, middle), _chosen(above, middle, bottom), y)
    left, right = _ordered(_at_height(top, bottom, y), short_edge, 0)
    column, length = _centres_between(left[0], right[0], width)
    x, steps = column + 0.5, tf.maximum(length - 1, 1.0)

    slope = tf.math.divide_no_nan(right[2] - left[2], tf.maximum(right[0] - left[0], 1e-6))
    start = _whole((left[2] + (x - left[0]) * slope * tf.sign(length)) * _DEPTH_STEPS) * _WORD**2
    # The step in depth is made odd, since a range's cannot be zero.
    step = tf.where(length > 1, slope, 0.0) * _DEPTH_STEPS
    step = tf.bitwise.bitwise_or(_whole(step), 1) * _WORD**2
    if uv is not None:
        (corner_x, corner_y), *planes = planes
        for word, (origin, across, down, least, most) in zip((1, _WORD), planes, strict=True):
            value = origin + (x - corner_x) * across + (y - corner_y) * down
            # Rounding in a sliver can put its own pixels far outside it.
            one, other = (tf.clip_by_value(v, least, most) for v in (value, value + across * steps))
            start += _whole(one + 0.5) * word
            step += _whole((other - one) / steps) * word

    top_row = tf.gather(numbers[0] // count * height, owner)
    pixels = _ranges((top_row + row) * width + tf.cast(column, tf.int32), tf.cast(length, tf.int32))
    keys = _ranges(start, _whole(length), step)
    nearest = tf.math.unsorted_segment_max(keys, pixels, batch * height * width)
    return Raster(tf.reshape(nearest, [batch, height, width]))
