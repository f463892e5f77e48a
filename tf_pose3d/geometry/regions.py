"""Soft masks of parts of the UV map (Figure 5), drawn from the reference face's points."""

import base64
import functools

import cv2
import numpy as np
import tensorflow as tf

from tf_pose3d.geometry import landmarks, sampling
from tf_pose3d.geometry.layout import GRID_SIZE, MAP_SIZE, Layout, grid_uv, hull, polygon_mask

_BROW, _CHEEKBONE = 105, 50
_INNER_LIPS = (191, 81, 13, 311, 415, 324, 402, 14, 178, 95)
_CROWN = ((0.3, 0.08), (0.7, 0.08), (0.86, 0.2), (0.14, 0.2))

# Polygons through shape points, each with its mirror image: (points, texels to grow by, texels to
# fade over).
_POLYGONS = {
    "lips": (landmarks.OUTER_LIPS, 6, 4),
    "mouth": (landmarks.OUTER_LIPS, 2, 4),
    "teeth": (_INNER_LIPS, 1, 2),
    "teeth_and_gums": ((78, *_INNER_LIPS[:5], 308, *_INNER_LIPS[5:]), 5, 3),
    "nose": ((197, 49, 64, 97, 2, 326, 294, 279), 4, 4),
    "eye_openings": (landmarks.LEFT_EYE, 5, 4),
    "edge_on": ((160, 159, 107, 9, 336, 386, 387, 373, 294, 291, 405, 17, 181, 61, 64, 144), 8, 8),
    "cheeks": ((187, 205, 203, 206, 207), 4, 2),
    "lenses": ((33, 159, 133, 232, 230, 228), 2, 2),
    "cheeks_and_mouth": ((205, 2, 425, 434, 18, 214), 17, 13),
    "upper_lip": ((2, 98, 206, 216, 57, 40, 0, 270, 287, 436, 426, 327), 10, 7),
    "chin": ((17, 181, 210, 149, 152, 378, 430, 405), 10, 8),
    "brows": ((70, 63, 105, 66, 107, 55, 65, 52, 53, 46), 8, 6),
    "lower_face": ((50, 4, 280, 434, 200, 214), 26, 26),
    "jaw": ((132, 187, 206, 164, 426, 411, *landmarks.OUTLINE[10:26]), 14, 12),
}
NAMES = ("eyes", "forehead", "fringe", "front", "hair", *_POLYGONS)
DRAWN = "png:"  # A user's own region is this, then a 256 x 256 grey PNG in base 64.


@functools.cache
def mask(layout: Layout, name: str) -> np.ndarray:
    """Returns a region as [256, 256, 1], from 0 to 1."""
    if name.startswith(DRAWN):
        file = np.frombuffer(base64.b64decode(name.removeprefix(DRAWN)), np.uint8)
        return np.asarray(cv2.imdecode(file, 0), np.float32)[..., None] / 255 * layout.validity
    uv = layout.point_uv
    if name == "eyes":  # from ear to ear, for the arms of spectacles
        top, bottom = uv[_BROW, 1] - 0.07, uv[_CHEEKBONE, 1] + 0.02
        drawn = polygon_mask(np.array([(0, top), (1, top), (1, bottom), (0, bottom)]), 6, 5)
    elif name == "forehead":  # from within the hair down to the eyelids
        drawn = polygon_mask(hull([*_CROWN, *uv[[21, 251, 156, 383, 159, 386]]]), 14, 12)
    elif name == "fringe":  # the same, whole up to the top of the map to meet a high hairline
        top = [(0.2, 0.0), (0.8, 0.0)]
        drawn = np.maximum(mask(layout, "forehead"), polygon_mask(hull([*_CROWN, *top]), 14, 12))
    elif name == "front":  # what is surely on the head; past it may be ears or background
        inset = (uv[list(landmarks.OUTLINE)] - 0.5) * (0.82, 0.95) + 0.5
        drawn = polygon_mask(hull([*_CROWN, *inset]), 16, 14)
    elif name == "hair":
        arch = [(0.5, 0.06), (0.3, 0.06), (0.12, 0.22), (0.14, 0.28), (0.32, 0.15), (0.5, 0.14)]
        drawn = polygon_mask(np.array(arch), 4, 4)
    else:
        points, grow, feather = _POLYGONS[name]
        drawn = polygon_mask(uv[list(points)], grow, feather)
    return np.maximum(drawn, drawn[:, ::-1]) * layout.validity


def at_vertices(layout: Layout, name: str) -> tf.Tensor:
    """Returns a region's value at each mesh vertex, as [64 * 64, 1]."""
    return sampling.bilinear(mask(layout, name), grid_uv(GRID_SIZE) * MAP_SIZE)


def mean_colour(texture: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """Returns the [..., 3] mean of [..., 256, 256, 3] textures under [..., 256, 256, 1] weights."""
    shares = weights / tf.maximum(tf.reduce_sum(weights, axis=(-3, -2), keepdims=True), 1e-6)
    return tf.einsum("...yxc,...yx->...c", texture, shares[..., 0])
