"""The shape network, in PRNet's role: a crop of a photo to the 3D points of its face."""

import keras
import numpy as np
from keras import KerasTensor, layers, ops

from tf_pose3d.geometry.layout import Layout
from tf_pose3d.networks import prnet, refiner
from tf_pose3d.networks.layers import conv, dense, fold, residual

CROP_SIZE = 128

_ACROSS, _DOWN, _ = np.eye(3, dtype=np.float32)


class PosedShape(layers.Layer):
    """Turns pose numbers and shape coefficients into points, so that any output is a face."""

    def __init__(self, mean: np.ndarray, basis: np.ndarray) -> None:
        super().__init__(dtype="float32")
        self.mean = mean - mean.mean(axis=0)
        self.basis = basis.reshape(len(basis), -1)

    def call(self, values: KerasTensor) -> KerasTensor:
        across, down, shift, zoom, coefficients = ops.split(values, [3, 6, 8, 9], axis=-1)
        # Two axes made orthonormal are continuous in the rotation, which three angles are not.
        down = ops.normalize(down * 0.3 + _DOWN)
        across = across * 0.5 + _ACROSS
        across = ops.normalize(across - down * ops.sum(across * down, axis=-1, keepdims=True))
        axes = ops.stack([across, down, ops.cross(across, down)], axis=1)
        shape = self.mean + ops.reshape(
            ops.matmul(coefficients, self.basis), (-1, *self.mean.shape)
        )
        points = ops.matmul(shape, axes) * (0.77 * ops.exp(0.1 * zoom))[..., None]
        return points + ops.pad(0.1 * shift, ((0, 0), (0, 1)))[:, None]


def levels(crop: KerasTensor, width: int, depth: int = 0) -> list[KerasTensor]:
    """Returns a crop's features at 32 x 32, and at each half of that down to 4 x 4."""
    found = [conv(conv(fold(crop * 4 - 2, 4), width), width)]
    for multiple, blocks in ((2, 1), (3, 2), (4, 1)):
        x = conv(found[-1], width * multiple, stride=2)
        for _ in range(blocks + depth):
            x = residual(x)
        found.append(x)
    return found


def build(
    layout: Layout, width: int, depth: int = 0, preset: str = "compact", refined: bool = False
) -> keras.Model:
    """Maps [B, 128, 128, 3] crops to [B, 468, 3] points in them and a [B] logit of being a face.

    If `refined`, a second stage corrects the first, which is then frozen.
    """
    if preset == "paper":
        return prnet.build(layout.point_uv, width)
    posed, crop = PosedShape(layout.mean, layout.basis), keras.Input((CROP_SIZE, CROP_SIZE, 3))
    features = levels(crop, width, depth)
    summary = dense(layers.Flatten()(features[-1]), 10 * width)
    count = 10 + len(layout.basis)
    values = layers.Dense(count, kernel_initializer="zeros", dtype="float32")(summary)
    if refined:
        first = keras.Model(crop, (values, summary, *features[:2]))
        first.trainable = False
        values, summary, *features = first(crop := keras.Input(crop.shape[1:]))
        change = refiner.correction(crop, posed(values[:, 1:]), features, summary, count - 1)
        return keras.Model(crop, (posed(values[:, 1:] + change), values[:, 0]), name="shape")
    return keras.Model(crop, (posed(values[:, 1:]), values[:, 0]), name="shape")
