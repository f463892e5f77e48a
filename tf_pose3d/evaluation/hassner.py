"""The frontalising baseline, after Hassner, Harel, Paz and Enbar (2015).

One fixed 3D face stands for everyone. Each pixel of its front view is looked up in the photo. Where
many of them land on one pixel of the photo, that part was hidden, and the other side is blended in.
"""

import cv2
import numpy as np
import tensorflow as tf

from tf_pose3d.geometry import pose, regions, render, sampling
from tf_pose3d.geometry.layout import Layout

_CROWDING = 2.5  # times the front view's density of samples, at which a part counts as half hidden


class Hassner:
    """Frontalises into a square of `size` pixels, in which the fixed face has the pose `front`."""

    def __init__(self, layout: Layout, front: pose.Pose, size: int) -> None:
        self.layout, self.front = layout, front
        mesh = layout.mesh(layout.mean)
        values = tf.concat([mesh, regions.at_vertices(layout, "eye_openings")], axis=-1)
        drawn = render.draw(front.apply(mesh)[None], values[None], layout, (size, size))[0].numpy()
        self.alpha = drawn[..., 4:]
        self.surface, self.eyes = np.split(drawn[..., :4] / np.maximum(self.alpha, 1e-6), [3], -1)

    def __call__(self, rgb: np.ndarray, points: tf.Tensor) -> np.ndarray:
        at, inside = pose.fit(points, self.layout.reference), self.alpha[..., 0] > 0
        xy = at.apply(self.surface.reshape(-1, 3)).numpy()[:, :2].reshape(*inside.shape, 2)
        plain = sampling.bilinear(rgb, xy).numpy()

        height, width = rgb.shape[:2]
        x, y = xy[inside].T
        counts = np.histogram2d(y, x, (height, width), ((0, height), (0, width)))[0]
        smooth = cv2.GaussianBlur(counts, (0, 0), 0.04 * float(at.scale))
        density = sampling.bilinear(smooth[..., None], xy).numpy()
        density *= float(at.scale / self.front.scale) ** 2
        hidden = np.clip((density - 1) / (2 * (_CROWDING - 1)), 0, 1) * inside[..., None]
        hidden = cv2.GaussianBlur(hidden, (0, 0), 0.06 * float(self.front.scale))[..., None]
        left = np.arange(hidden.shape[1])[:, None] < hidden.shape[1] / 2
        worse = left if (hidden * left).sum() > (hidden * ~left).sum() else ~left
        mirrored = hidden * worse * (1 - self.eyes)  # Mirrored eyes would squint.
        blended = plain + mirrored * (plain[:, ::-1] - plain)
        return np.round(blended * self.alpha).astype(np.uint8)
