"""The Python interface: NumPy arrays in and out."""

import contextlib
import dataclasses
import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
import tensorflow as tf

from tf_pose3d import photos, request
from tf_pose3d.editing.finding import MAX_FACES, boxes_of
from tf_pose3d.editing.pipeline import Pipeline
from tf_pose3d.errors import InputError, NoFaceError
from tf_pose3d.geometry import landmarks
from tf_pose3d.geometry.layout import position_map, upsample
from tf_pose3d.store import Store


@dataclasses.dataclass(frozen=True)
class Face:
    """One face. Coordinates are the photo's pixels: x right, y down, z toward the viewer."""

    box: np.ndarray  # [4]: x0, y0, x1, y1
    pose: np.ndarray  # [3]: yaw, pitch and roll in degrees
    landmarks: np.ndarray  # [68, 3], in iBUG's order
    position_map: np.ndarray  # [256, 256, 3], U_p
    texture: np.ndarray  # uint8 [256, 256, 3], completed by TC-GAN
    visibility: np.ndarray  # [256, 256] from 0 to 1: how much of each texel is the photo's own


def _as_photo(rgb: np.ndarray) -> tf.Tensor:
    rgb = np.asarray(rgb)
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or not rgb.size:
        raise InputError(f"expected a uint8 [H, W, 3] array, not {rgb.dtype} {list(rgb.shape)}")
    if rgb.size > 3 * photos.MAX_PIXELS:
        raise InputError(photos.TOO_LARGE)
    return tf.constant(rgb)


@contextlib.contextmanager
def _finite() -> Iterator[None]:
    try:
        yield
    except tf.errors.InvalidArgumentError as error:
        if "CheckNumerics" not in error.message:
            raise
        raise FloatingPointError("a network gave values that are not numbers") from error


class Editor:
    """Edits faces in photos. Get one from `tf_pose3d.load`, and keep it: first calls are slow."""

    def __init__(self, model: str | Path | None = None) -> None:
        self.pipeline = Pipeline(Store(model))

    def _find(self, photo: tf.Tensor) -> tf.Tensor:
        found = self.pipeline.find(photo)
        if len(found) > MAX_FACES:
            raise InputError(f"more than the limit of {MAX_FACES} faces")
        return found

    @_finite()
    def faces(self, rgb: np.ndarray) -> list[Face]:
        """Returns the faces in a uint8 [H, W, 3] photo, the largest first; none is no error."""
        photo, pipeline, faces = _as_photo(rgb), self.pipeline, []
        for points in self._find(photo):
            fitted = pipeline.texture(photo, points)
            face = Face(
                box=boxes_of(points).numpy(),
                pose=pipeline.frontal(points, [math.nan] * 3)[1].numpy(),
                landmarks=points.numpy()[list(landmarks.IBUG_68)],
                position_map=position_map(pipeline.layout.mesh(points[None]))[0].numpy(),
                texture=np.round(fitted.texture.numpy() * 255).astype(np.uint8),
                visibility=upsample(fitted.visibility)[..., 0].numpy(),
            )
            faces.append(face)
        return faces

    def edit(
        self,
        rgb: np.ndarray,
        *,
        add: str | Iterable[str] = (),
        remove: str | Iterable[str] = (),
        strength: float = 1.0,
        yaw: float | None = None,
        pitch: float | None = None,
        roll: float | None = None,
        face: str | int = "all",
        background: str = "photo",
        seed: int = 0,
    ) -> np.ndarray:
        """Returns an edited copy of a uint8 [H, W, 3] photo.

        Args:
            rgb: The photo, of any size, with faces at any pose.
            add: Attributes to add, as names or as one string with commas.
            remove: Attributes to remove.
            strength: From 0 to 2, for all of them.
            yaw: Degrees to turn the head to; positive is to the picture's right. None leaves it.
            pitch: The same; positive is up.
            roll: The same; positive is clockwise.
            face: "all", "largest", or a face's place in `faces(rgb)`.
            background: "photo", or the face alone on "black" or "transparent" (a fourth channel).
            seed: Picks a style: another frame, fringe or shade.

        Raises:
            NoFaceError: The photo has no face, or none at that place.
            InputError: An argument is out of range.
        """
        angles = (yaw, pitch, roll)
        return self.run(rgb, request.make(add, remove, strength, angles, face, background, seed))

    @_finite()
    def run(self, rgb: np.ndarray, asked: request.Request) -> np.ndarray:
        """`edit`, for a request that is already checked."""
        photo = _as_photo(rgb)
        faces = self._find(photo)
        if not len(faces):
            raise NoFaceError("no face found")
        if asked.face is not None:
            if asked.face >= len(faces):
                raise NoFaceError(f"no face {asked.face}: found {len(faces)}, numbered from 0")
            faces = faces[asked.face : asked.face + 1]
        angles, cut_out = tf.constant(asked.angles), asked.background != "photo"
        result = self.pipeline.edit(photo, faces, asked.code, angles, asked.seed, cut_out).numpy()
        if asked.background == "transparent":
            return cv2.cvtColor(result, cv2.COLOR_mRGBA2RGBA)
        return np.ascontiguousarray(result[..., :3])
