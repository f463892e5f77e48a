"""The last layer of a generator of hair: smooth maps in, strands out, at any size.

Convolutions are slow to learn long thin lines, and cannot draw them finer than the photos they
learn from. Here the strands are a sum of waves across the head, and the maps say where they fall,
how they sweep and how much they show.
"""

import numpy as np
from keras import KerasTensor, layers, ops

CHANNELS = 6
_WAVES = 14
_PERIODS = np.geomspace(0.013, 0.11, _WAVES, dtype=np.float32)  # in widths of the window
_SWEEP = 0.12  # the same


def _grid(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    down, across = ((np.arange(n, dtype=np.float32) + 0.5) / n for n in (height, width))
    return down[:, None, None], across[:, None]


class Strands(layers.Layer):
    """Maps [B, h, w, 6] maps, [B, 3] colours and [B, K] styles to `keep` and `paint`.

    Strands differ in lightness by at least `contrast`. In training it must be low, or the generator
    bends them into zigzags to look as soft as the photos.
    """

    def __init__(self, mask: np.ndarray, contrast: float = 0.1) -> None:
        super().__init__(dtype="float32")
        self.mask, self.contrast = mask, contrast

    def call(
        self, raw: KerasTensor, colour: KerasTensor, style: KerasTensor
    ) -> tuple[KerasTensor, KerasTensor]:
        height, width, _ = self.mask.shape
        down, across = _grid(height, width)
        # The sweep is kept smooth and builds up from the crown, so that strands stay whole.
        slope = ops.average_pool(raw[..., 5:], 16, 16)
        slope = ops.image.resize(ops.tanh(2 * slope), (height, width))
        along = across + ops.cumsum(slope, axis=1) * (2 * _SWEEP / height)
        if raw.shape[1:3] != (height, width):
            raw = ops.image.resize(raw, (height, width), "bicubic")
        logits, shade, grain, wisps, shadow, _ = ops.split(raw, CHANNELS, axis=-1)

        # Steps of irrational size stand in for random numbers, which could change with NumPy.
        index = np.arange(1, _WAVES + 1, dtype=np.float32)
        start = 2 * style[:, None, None, :_WAVES] + index**2 * 2.399
        drift = (index * 0.618 % 1 - 0.5) * 9
        waves = ops.sin(along * (2 * np.pi / _PERIODS) + start + down * drift)
        # A wave near the grid's limit is as faint as a camera would make it.
        heights = np.exp(-((1.7 / (_PERIODS * width)) ** 2)) * (2 / _WAVES) ** 0.5
        light, gaps = ops.split(
            ops.matmul(waves, np.stack([heights, heights * np.cos(index * 2.1) * 1.4], -1)), 2, -1
        )

        logits = 3 * logits + np.clip(25 * (0.68 - down), -4, 3.5)
        # Most faces that it learns from have hair at the top already, where a gap would not show.
        logits = ops.maximum(logits, np.minimum(25 * (0.42 - down), 5))
        cover = ops.sigmoid(logits + gaps * 3 * ops.sigmoid(wisps))
        matte = ops.clip(1.1 * cover - 0.05, 0, 1) * self.mask
        contrast = self.contrast + (0.4 - self.contrast) * ops.sigmoid(grain - 1)
        tone = ops.exp(ops.tanh(shade) + light * contrast)
        cast = 0.5 * ops.sigmoid(shadow) * ops.sigmoid(logits / 2 + 0.5) * self.mask
        return (1 - matte) * (1 - cast), matte * colour[:, None, None] * tone
