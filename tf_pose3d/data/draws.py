"""How the compact GANs' examples vary from draw to draw, without TensorFlow."""

from typing import Any

import cv2
import numpy as np
from keras import ops

from tf_pose3d.data import pictures
from tf_pose3d.networks.retoucher import GUIDE, SIZE

SHIFT = 2  # texels by which 3DA-GAN's discriminator's view moves, so that it cannot memorise
WINDOW = ("texture", "colours", "view")
WINDOW_NOISE = 5
TURN = {"drawn": 3, "truth": 3, "guide": GUIDE, "matte": 1}  # with each picture's channels


def windows(cuts: dict[str, Any], noise: Any, mirrored: bool) -> dict[str, Any]:
    """Returns the generator's inputs for cuts with uint8 textures, varied by [B, 5] noise."""
    texture, colours, view = (cuts[name] for name in WINDOW)
    texture = ops.cast(texture, "float32") / 255
    if not mirrored:
        flip = noise[:, :1] > 0
        texture = ops.where(flip[..., None, None], texture[:, :, ::-1], texture)
        view = ops.where(flip, -view, view)
    # Toward darker, where CelebA is thin.
    gain = ops.exp(0.05 - 0.25 * ops.abs(noise[:, 1:2]) + 0.03 * noise[:, 2:])
    return {
        "texture": ops.minimum(texture * gain[:, None, None], 1.0),
        "colours": ops.minimum(colours * gain[:, None], 1.0),
        "view": view,
    }


def _turn(files: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    *views, guide, matte = files
    both = pictures.relit(np.vstack(list(map(pictures.decode, views))), random)
    guide = pictures.decode(guide, cv2.IMREAD_UNCHANGED)
    matte = pictures.decode(matte, cv2.IMREAD_GRAYSCALE)
    # Whole pixels, since any other step would blur the truth.
    shift = np.column_stack([np.eye(2), random.integers(-3, 4, 2)]).astype(float)
    return [
        np.atleast_3d(cv2.warpAffine(x, shift, (SIZE, SIZE), borderMode=cv2.BORDER_REPLICATE))
        for x in (*np.split(both, 2), guide, matte)
    ]


def turns(files: np.ndarray, size: int, seed: Any) -> list[np.ndarray]:
    """Draws a uint8 batch of each of `TURN`'s pictures from [N, 4] files."""
    random = np.random.default_rng(seed)
    chosen = files[random.integers(len(files), size=size)]
    return list(map(np.stack, zip(*(_turn(each, random) for each in chosen), strict=True)))
