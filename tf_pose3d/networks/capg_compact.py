"""CAPG-GAN's compact generator: a U-Net that chooses among moved copies of the photo, and paints.

Table 1's generator must carry a face across the picture through 256 numbers, which takes millions
of examples to learn. This one is handed the photo's pixels, moved as the landmarks move.
"""

import numpy as np
from keras import KerasTensor, layers, ops

from tf_pose3d.networks.layers import conv, double, fold, residual, subpixel_head

COPIES, HINTS = 4, 5
# The first logits of the four copies and the paint: from each hint, and where all are 0.
_START = np.array(
    [(2, 1, -4, -2, 0), (3, 0, 0, 0, 0), (0, 2, 0, 0, 0), (0, 0, -4, 0, 0), (0, 0, 0, -4, 0)],
    np.float32,
)
_START_OUTSIDE = np.array([-2, -2, 2, 0, 0], np.float32)


def pictures(
    heatmaps: KerasTensor, copies: list[KerasTensor], hints: KerasTensor, width: int
) -> list[KerasTensor]:
    """Takes what `rotation.moved` gives: [B, 128, 128, 3] copies, and [B, 64, 64, 5] hints."""
    fine = layers.Concatenate()([*(fold(4 * x - 2, 2) for x in copies), 2 * hints])
    fine = conv(fine, width, 1)
    steps = np.linspace(-1, 1, 32, dtype=np.float32)
    heatmaps = 3 * ops.average_pool(heatmaps, 4)
    place = 0 * heatmaps[..., :2] + np.stack(np.meshgrid(steps, steps), axis=-1)
    skips = [conv(layers.Concatenate()([conv(fine, 2 * width, 2, 2), heatmaps, place]), 2 * width)]
    skips.append(residual(conv(skips[0], 3 * width, stride=2)))
    x = residual(residual(conv(skips[1], 4 * width, stride=2)))
    for skip in skips[::-1]:
        x = residual(skip + double(layers.Conv2D(skip.shape[-1], 1)(x)))
    x = conv(fine + double(layers.Conv2D(width, 1)(x)), width)

    # Shares and light vary slowly, so only the paint is drawn at full size.
    maps = layers.Conv2D(COPIES + 2, 3, padding="same", kernel_initializer="zeros")(x)
    light, shares = ops.split(ops.cast(maps, "float32"), [1], axis=-1)
    # It starts with the face's own pixels on the face, and the unturned photo around it.
    shares = ops.softmax(shares + ops.matmul(hints, _START) + _START_OUTSIDE)
    *taken, painted = ops.split(shares, COPIES + 1, axis=-1)
    gains = [*(share * (1 + 0.5 * ops.tanh(light)) for share in taken), painted]
    layered = zip(gains, [*copies, ops.sigmoid(subpixel_head(x, 3))], strict=True)
    turned = sum(
        ops.image.resize(gain * np.ones(3, "float32"), x.shape[1:3]) * x for gain, x in layered
    )
    return [*(ops.average_pool(turned, n) for n in (4, 2)), turned]
