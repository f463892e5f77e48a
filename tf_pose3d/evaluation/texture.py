"""How faithful unwrapping is, and how well hidden texels are completed."""

import itertools
from collections.abc import Iterator

import cv2
import keras
import numpy as np
import tensorflow as tf
from scipy import ndimage

from tf_pose3d.data import celeba
from tf_pose3d.data.completion_batches import turn
from tf_pose3d.editing import completion
from tf_pose3d.evaluation.bench import TILE, Bench, Table, percent, progress
from tf_pose3d.evaluation.metrics import psnr, ssim_map
from tf_pose3d.geometry import pose, render, unwrap
from tf_pose3d.geometry.layout import MAP_SIZE, Layout, upsample

_WHOLLY = 0.999
_YAWS = (30, 45, 60, 75, 90)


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
) -> tuple[dict[str, float], list[np.ndarray]]:
    """Hides what a turn to `yaw` would of a frontal face, and scores both ways to fill it.

    `known` is the face's own visibility: only there is the truth known. Also returns the partial
    texture and both completions.
    """
    mesh, visibility = turn(points[None], tf.constant([[yaw, 0.0, 0.0]]), layout)
    visibility = tf.minimum(visibility, known)
    ours = completion.complete(generator, texture[None], visibility, mesh)[0].numpy()
    truth, seen = texture.numpy(), upsample(visibility)[0, ..., 0].numpy()
    hidden = (seen < 1 - _WHOLLY) & (upsample(known)[..., 0].numpy() > _WHOLLY)
    mirrored = mirror_fill(truth, seen > 0.5)
    scores = {"largest change to a visible texel": float(np.abs(ours - truth)[seen >= 1].max())}
    if hidden.any():
        for name, filled in (("TC-GAN", ours), ("mirror", mirrored)):
            scores[f"{name}'s PSNR"] = psnr((filled - truth)[hidden])
            scores[f"{name}'s SSIM"] = 100 * float(ssim_map(filled, truth)[hidden].mean())
    return scores, [truth * seen[..., None], ours, mirrored]


def tables(bench: Bench) -> Iterator[Table]:
    root, layout, completer = (
        bench.data / "celeba",
        bench.layout,
        bench.editor.stages.traced.completer,
    )
    names = [name for name, split in celeba.splits(root).items() if split == bench.split]
    found = (bench.find(bench.read(root / name)) for name in names)
    frontal = (face for face in found if face and abs(bench.angles(face)[0]) < 15)
    results: dict[int, list[dict[str, float]]] = {yaw: [] for yaw in _YAWS}
    sheet: list[list[np.ndarray]] = [[] for _ in _YAWS]
    trips = []
    for index, face in enumerate(progress(itertools.islice(frontal, bench.limit), "textures")):
        trips.append(round_trip(*face, layout))
        scale = pose.fit(face.points, layout.reference).scale
        maps = unwrap.unwrap(face.rgb, layout.mesh(face.points), scale, layout)
        for yaw, tiles in zip(_YAWS, sheet, strict=True):
            scores, pictures = completion_scores(
                completer, *maps, face.points, yaw * (-1.0) ** index, layout
            )
            results[yaw] += [scores] if len(scores) > 1 else []
            if index < 3:
                tiles += [
                    cv2.convertScaleAbs(cv2.resize(x, (TILE, TILE)), alpha=255) for x in pictures
                ]
    yield Table(
        "Unwrapping",
        "The PSNR in dB of the visible face, unwrapped to 256 texels square and drawn again.",
        [{"faces": len(trips), "mean": np.mean(trips), "at 35 dB": percent(np.array(trips) >= 35)}],
    )
    yield Table(
        "Texture completion",
        "CelebA's faces within 15 degrees are hidden as a turn would hide them, and scored on the "
        "hidden texels, SSIM in percent. The mirror fill copies the other side, or else the "
        "nearest known texel. The sheet has the partial texture, TC-GAN's and the mirror fill.",
        [
            {"yaw": yaw, "faces": len(rows)} | {k: np.mean([r[k] for r in rows]) for k in rows[0]}
            for yaw, rows in results.items()
            if rows
        ],
        sheet,
    )
