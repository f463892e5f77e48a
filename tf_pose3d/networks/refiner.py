"""The shape network's second stage, which looks closely at where the first put the landmarks.

The first stage ends at 4 x 4 features, which place a face to about half a pixel and no better.
"""

import keras
import numpy as np
from keras import KerasTensor, layers, ops

from tf_pose3d.geometry import landmarks
from tf_pose3d.networks.layers import dense, leaky

_FOREHEAD_AND_CHEEKS = (10, 109, 338, 103, 332, 21, 251, 50, 280, 151, 205, 425)
_MARKS = np.array([*landmarks.IBUG_68, *_FOREHEAD_AND_CHEEKS], np.int32)
_STEPS = np.linspace(-0.09, 0.09, 10, dtype=np.float32)  # A crop runs from -1 to 1.


class Around(layers.Layer):
    """Samples [B, S, S, C] maps on a grid of `steps` about [B, K, 2] points, for [B, K, N * C]."""

    def __init__(self, steps: np.ndarray) -> None:
        super().__init__(dtype="float32")
        self.steps = steps

    def call(self, maps: KerasTensor, points: KerasTensor) -> KerasTensor:
        (_, side, _, depth), count = maps.shape, points.shape[1]
        x, y = (
            ops.clip((points[..., axis, None] + self.steps + 1) * side / 2 - 0.5, 0, side - 1.001)
            for axis in (0, 1)
        )
        left, top = ops.floor(x), ops.floor(y)
        # A point that is NaN must give NaN, and not an index outside the map.
        column, row = (ops.clip(ops.cast(at, "int32"), 0, side - 2) for at in (left, top))
        rows = row + side * ops.arange(ops.shape(maps)[0])[:, None, None]
        index = ops.reshape(side * rows[..., None] + column[:, :, None], (-1,))
        a, b, c, d = (
            ops.reshape(
                ops.take(ops.reshape(maps, (-1, depth)), index + step, axis=0),
                (-1, count, len(self.steps), len(self.steps) * depth),
            )
            for step in (0, 1, side, side + 1)
        )
        across = ops.repeat(x - left, depth, axis=-1)[:, :, None]
        upper, lower = a + (b - a) * across, c + (d - c) * across
        read = upper + (lower - upper) * (y - top)[..., None]
        return ops.reshape(read, (-1, count, len(self.steps) ** 2 * depth))


def _standard(x: KerasTensor) -> KerasTensor:
    x = x - ops.mean(x, axis=-1, keepdims=True)
    return x * ops.rsqrt(ops.mean(x * x, axis=-1, keepdims=True) + 1e-3)


def correction(
    crop: KerasTensor,
    points: KerasTensor,
    features: list[KerasTensor],
    summary: KerasTensor,
    count: int,
) -> KerasTensor:
    """Returns [B, count] changes to the numbers from which the first stage made its points."""
    marks = ops.take(points, _MARKS, axis=1)
    grey = ops.matmul(crop, np.full((3, 1), 1 / 3, np.float32))
    patches = dense(_standard(Around(_STEPS)(grey, marks)), 64)
    near = [_standard(Around(np.zeros(1, np.float32))(level, marks)) for level in features]
    x = layers.Concatenate()([patches, *near])
    own = keras.initializers.RandomNormal(0, x.shape[-1] ** -0.5)
    x = layers.EinsumDense("bkc,kcd->bkd", (len(_MARKS), 12), leaky, "kd", own)(x)
    x = layers.Concatenate()([layers.Flatten()(x), layers.Dense(64)(_standard(summary))])
    return 0.1 * layers.Dense(count, kernel_initializer="zeros", dtype="float32")(dense(x, 256))
