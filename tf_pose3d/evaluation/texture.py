"""How faithful unwrapping is, and how well hidden texels are completed."""

import keras
import numpy as np
import tensorflow as tf
from scipy import ndimage

from tf_pose3d.data.completion_batches import turn
from tf_pose3d.editing import completion
from tf_pose3d.geometry import pose, render, unwrap
from tf_pose3d.geometry.layout import MAP_SIZE, Layout, upsample

_WHOLLY = 0.999


def psnr(errors: np.ndarray) -> float:
    """Returns the peak signal-to-noise ratio in dB of errors in values that run from 0 to 1."""
    return float(-10 * np.log10(np.mean(np.square(errors))))


def round_trip(photo: np.ndarray, points: tf.Tensor, layout: Layout, size: int = MAP_SIZE) -> float:
    """Unwraps a face, renders it again, and returns the PSNR over its visible pixels."""
    mesh = layout.mesh(points)
    texture, seen = unwrap.unwrap(
        photo, mesh, pose.fit(points, layout.reference).scale, layout, size
    )
    maps = tf.concat([texture, upsample(seen, size)], axis=-1)
    frame = photo.shape[0], photo.shape[1]
    drawn = render.render(mesh[None], maps[None], layout, frame, samples=1)[0].numpy()
    return psnr((drawn[..., :3] - photo / 255)[drawn[..., 3] > _WHOLLY])


def mirror_fill(texture: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """The baseline: a hidden texel takes its mirror image's colour, or else the nearest known."""
    filled = np.where(seen[..., None], texture, texture[:, ::-1])
    _, nearest = ndimage.distance_transform_edt(~(seen | seen[:, ::-1]), return_indices=True)
    return filled[tuple(nearest)]


def completion_scores(
    generator: keras.Model,
    texture: tf.Tensor,
    known: tf.Tensor,
    points: tf.Tensor,
    yaw: float,
    layout: Layout,
) -> dict[str, float]:
    """Hides what a turn to `yaw` would of a frontal face, and scores both ways to fill it.

    `known` is the face's own visibility: only there is the truth known.
    """
    mesh, visibility = turn(points[None], tf.constant([[yaw, 0.0, 0.0]]), layout)
    visibility = tf.minimum(visibility, known)
    ours = completion.complete(generator, texture[None], visibility, mesh)[0].numpy()
    truth, seen = texture.numpy(), upsample(visibility)[0, ..., 0].numpy()
    hidden = (seen < 1 - _WHOLLY) & (upsample(known)[..., 0].numpy() > _WHOLLY)
    has_twin = hidden & (seen[:, ::-1] > _WHOLLY)
    mirrored = mirror_fill(truth, seen > 0.5)
    return {
        "tc_gan": psnr((ours - truth)[hidden]),
        "mirror": psnr((mirrored - truth)[hidden]),
        "tc_gan_where_twin_shows": psnr((ours - truth)[has_twin]),
        "mirror_where_twin_shows": psnr((mirrored - truth)[has_twin]),
        "largest_change_to_visible": float(np.abs(ours - truth)[seen >= 1].max()),
    }
