"""The Python interface: NumPy arrays in and out."""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tensorflow as tf

from tf_pose3d import attributes, photos, request, threads
from tf_pose3d.editing import judging
from tf_pose3d.editing.finding import MAX_FACES, boxes_of
from tf_pose3d.editing.holding import Held, Holder
from tf_pose3d.editing.pipeline import Pipeline
from tf_pose3d.editing.stages import StoredStages
from tf_pose3d.editing.surface import Surface
from tf_pose3d.editing.tracking import Tracker
from tf_pose3d.errors import InputError, NoFaceError
from tf_pose3d.geometry import landmarks
from tf_pose3d.geometry.layout import position_map, upsample
from tf_pose3d.store import Store

_SWING = 40  # degrees
_SWEEP_STEPS = 24  # frames from one side to the other
_SWEEP_SIZE = 1080


@dataclasses.dataclass(frozen=True)
class Face:
    """One face. Coordinates are the photo's pixels: x right, y down, z toward the viewer."""

    box: np.ndarray  # [4]: x0, y0, x1, y1
    pose: np.ndarray  # [3]: yaw, pitch and roll in degrees
    landmarks: np.ndarray  # [68, 3], in iBUG's order
    position_map: np.ndarray  # [256, 256, 3], U_p
    texture: np.ndarray  # uint8 [256, 256, 3], completed by TC-GAN
    visibility: np.ndarray  # [256, 256] from 0 to 1: how much of each texel is the photo's own
    attributes: dict[str, float]  # the judge's probability for each


def _as_photo(rgb: np.ndarray) -> tf.Tensor:
    rgb = np.asarray(rgb)
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or not rgb.size:
        raise InputError(f"expected a uint8 [H, W, 3] array, not {rgb.dtype} {list(rgb.shape)}")
    if rgb.size > 3 * photos.MAX_PIXELS:
        raise InputError(photos.TOO_LARGE)
    return tf.constant(rgb)


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """Turns TensorFlow's errors into the built-in ones that the commands report."""
    try:
        yield
    except tf.errors.ResourceExhaustedError as error:
        raise MemoryError from error
    except tf.errors.InvalidArgumentError as error:
        if "CheckNumerics" not in error.message:
            raise
        raise FloatingPointError("a network gave values that are not numbers") from error


class Editor:
    """Edits faces in photos. Get one from `tf_pose3d.load`, and keep it: first calls are slow."""

    def __init__(self, model: str | Path | None = None) -> None:
        weights = self.weights = Store(model)
        self.stages = StoredStages(weights)
        self.pipeline, self.attributes = Pipeline(weights, self.stages), weights.attributes
        self.make_request = functools.partial(request.make, known=self.attributes)

    def judge(self, photo: tf.Tensor, points: tf.Tensor) -> dict[str, float]:
        return judging.named(self.stages.judge(photo, points))

    @explained()
    def _find(self, photo: tf.Tensor) -> np.ndarray:
        found = self.stages.find(photo)
        if len(found) > MAX_FACES:
            raise InputError(f"more than the limit of {MAX_FACES} faces")
        return found

    def faces(self, rgb: np.ndarray) -> list[Face]:
        """Returns the faces in a uint8 [H, W, 3] photo, the largest first; none is no error."""
        photo = _as_photo(rgb)
        return [self.described(photo, points) for points in self._find(photo)]

    @explained()
    def described(self, photo: tf.Tensor, points: np.ndarray) -> Face:
        fitted, verdicts = self.stages.texture(photo, points), self.judge(photo, points)
        return Face(
            box=boxes_of(points).numpy(),
            pose=self.stages.frontal(points, [math.nan] * 3)[1],
            landmarks=points[list(landmarks.IBUG_68)],
            position_map=position_map(self.weights.layout.mesh(points[None]))[0].numpy(),
            texture=np.round(fitted.texture * 255).astype(np.uint8),
            visibility=upsample(fitted.visibility)[..., 0].numpy(),
            attributes={name: verdicts[name] for name in attributes.NAMES},
        )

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
        method: str = "uv",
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
            method: "uv" turns the head in its photo. "capg" has CAPG-GAN turn the largest face, or
                the one named, and returns its [128, 128, 3] crop.

        Raises:
            NoFaceError: The photo has no face, or none at that place.
            InputError: An argument is out of range.
        """
        asked = self.make_request(
            add, remove, strength, yaw, pitch, roll, face, background, seed, method
        )
        return self.run(rgb, asked)

    def sweep(self, rgb: np.ndarray, **edit: Any) -> list[np.ndarray]:
        """Returns the frames of a loop in which the head turns from side to side.

        It takes `edit`'s keywords. A whole head swings 40 degrees either side of `yaw`, or of its
        own; a face alone goes from profile to profile. Frames are at most 1080 pixels long.
        """
        return self.run_sweep(rgb, self.make_request(**edit))

    def run(self, rgb: np.ndarray, asked: request.Request) -> np.ndarray:
        """`edit`, for a request that is already checked."""
        photo = _as_photo(rgb)
        return self.run_on(photo, self.chosen(photo, asked), asked)

    @explained()
    def run_on(
        self, photo: tf.Tensor, faces: tf.Tensor, asked: request.Request, angles: Any = None
    ) -> np.ndarray:
        """`run`, for [N, 468, 3] faces that are already found, and maybe [N, 3] angles for them."""
        poses = np.broadcast_to(asked.angles if angles is None else angles, (1, len(faces), 3))
        return next(self._frames(photo, faces, asked, poses))

    @explained()
    def run_sweep(self, rgb: np.ndarray, asked: request.Request) -> list[np.ndarray]:
        """`sweep`, for a request that is already checked."""
        photo = _as_photo(rgb)
        faces = self.chosen(photo, asked)
        if (zoom := _SWEEP_SIZE / max(photo.shape)) < 1:
            size = [max(round(side * zoom), 1) for side in photo.shape[1::-1]]
            photo = tf.constant(cv2.resize(np.asarray(rgb), size, interpolation=cv2.INTER_AREA))
            faces *= zoom
        swing = _SWING if asked.background == "photo" else 90
        yaws = [self.stages.frontal(points, asked.angles)[1][0] for points in faces]
        poses = np.tile(asked.angles, (_SWEEP_STEPS + 1, len(faces), 1))
        phase = np.linspace(0, np.pi, _SWEEP_STEPS + 1)[:, None]
        poses[..., 0] = np.clip(yaws, swing - 90, 90 - swing) - swing * np.cos(phase)
        there = list(self._frames(photo, faces, asked, poses))
        # It starts in the middle, since a viewer that does not play it shows the first frame.
        return there[_SWEEP_STEPS // 2 :] + there[-2:0:-1] + there[: _SWEEP_STEPS // 2]

    def meshes(self, rgb: np.ndarray, **edit: Any) -> list[Surface]:
        """Returns each face as an upright textured mesh. It takes `edit`'s attribute keywords."""
        return self.run_meshes(rgb, self.make_request(**edit))

    def run_meshes(self, rgb: np.ndarray, asked: request.Request) -> list[Surface]:
        """`meshes`, for a request that is already checked."""
        photo = _as_photo(rgb)
        return [self.mesh_of(photo, points, asked) for points in self.chosen(photo, asked)]

    @explained()
    def mesh_of(self, photo: tf.Tensor, points: tf.Tensor, asked: request.Request) -> Surface:
        face = self.pipeline.fitted(photo, points, asked.code)
        edit = self.pipeline.change(face, asked.code, tf.zeros(3), asked.seed)
        return self.stages.textured(photo, face, edit)

    def video(self, frames: Iterable[np.ndarray], **edit: Any) -> Iterator[np.ndarray]:
        """Edits uint8 [H, W, 3] frames one by one, with `edit`'s keywords, following each face.

        A frame without a face passes through. NoFaceError comes at the end if none had one.
        """
        return self.run_video(frames, self.make_request(**edit))

    def run_video(
        self, frames: Iterable[np.ndarray], asked: request.Request, workers: int = 0
    ) -> Iterator[np.ndarray]:
        """`video`, for a request that is already checked. `workers` read a few frames ahead."""
        if asked.method == "capg":
            raise InputError("a video cannot be turned by capg")
        tracker, seen = Tracker(self._find, self.stages.follow), False
        holder = Holder(self.pipeline, self.weights, asked)

        @explained()
        def tracked(rgb: np.ndarray) -> tuple[tf.Tensor, np.ndarray, list[Held]]:
            nonlocal seen
            faces = tracker(photo := _as_photo(rgb))
            faces = faces if asked.face is None else faces[asked.face : asked.face + 1]
            seen = seen or len(faces) > 0
            held = holder.edits(photo, faces, tracker.same_faces) if holder.possible else []
            return photo, faces, held

        @explained()
        def edited(frame: tuple[tf.Tensor, np.ndarray, list[Held]]) -> np.ndarray:
            photo, faces, held = frame
            if held:
                return holder.draw(photo, faces, held)
            if len(faces):
                return self.run_on(photo, faces, asked)
            if asked.background == "photo":
                return photo.numpy()
            return np.zeros((*photo.shape[:2], 3 + (asked.background == "transparent")), np.uint8)

        if workers:
            yield from (x.result() for x in threads.in_order(edited, map(tracked, frames), workers))
        else:
            yield from map(edited, map(tracked, frames))
        if not seen:
            raise NoFaceError("no face found")

    def chosen(self, photo: tf.Tensor, asked: request.Request) -> np.ndarray:
        """Returns the [N, 468, 3] points of the faces that a request is for."""
        faces = self._find(photo)
        if not len(faces):
            raise NoFaceError("no face found")
        if asked.face is None:
            return faces
        if asked.face >= len(faces):
            raise NoFaceError(f"no face {asked.face}: found {len(faces)}, numbered from 0")
        return faces[asked.face : asked.face + 1]

    def _frames(
        self, photo: tf.Tensor, faces: tf.Tensor, asked: request.Request, poses: np.ndarray
    ) -> Iterator[np.ndarray]:
        angles, cut_out = poses.astype(np.float32), asked.background != "photo"
        if asked.method == "capg":
            if any(asked.code):
                unturned = dataclasses.replace(asked, method="uv", angles=[math.nan] * 3)
                photo = self.run_on(photo, faces[:1], unturned)
            yield from (self.stages.rotated(photo, faces[0], each[0]) for each in angles)
            return
        redrawn = cut_out or not np.isnan(poses).all()
        prepared = self.pipeline.prepare(photo, faces, asked.code, redrawn)
        for each in angles:
            frame = self.pipeline.draw(photo, *prepared, asked.code, each, asked.seed, cut_out)
            if asked.background == "transparent":
                yield cv2.cvtColor(frame, cv2.COLOR_mRGBA2RGBA)
            else:
                yield np.ascontiguousarray(frame[..., :3])
