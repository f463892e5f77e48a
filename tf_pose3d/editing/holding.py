"""Keeps an edit for a few frames of a video. In UV space it is the same however the head moves."""

import itertools
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_pose3d.editing.edits import Edit
from tf_pose3d.editing.pipeline import Pipeline
from tf_pose3d.request import Request
from tf_pose3d.store import Store

_FRAMES = 5  # after which an edit is made anew, to follow the light


class Held(NamedTuple):
    edit: Edit
    visibility: tf.Tensor


class Holder:
    def __init__(self, pipeline: Pipeline, weights: Store, asked: Request) -> None:
        self._pipeline, self._asked, self._age = pipeline, asked, 0
        self._held: list[Held] = []
        edited = map(weights.attribute, itertools.compress(weights.attributes, asked.code))
        # A removal, a turn and a generator that looks at the texture depend on each frame's pixels.
        self.possible = (
            min(asked.code) >= 0
            and all(each.adding.get("blind") and not each.moves_shape for each in edited)
            and np.isnan(asked.angles).all()
            and asked.background == "photo"
            and pipeline.translator is None
        )

    def edits(self, photo: tf.Tensor, faces: np.ndarray, same_faces: bool) -> list[Held]:
        """Call it on each frame in turn, saying whether its faces are those of the last."""
        self._age += 1
        if not same_faces or self._age >= _FRAMES:
            self._age, self._held = 0, [self._made(photo, points) for points in faces]
        return self._held

    def _made(self, photo: tf.Tensor, points: np.ndarray) -> Held:
        asked = self._asked
        face = self._pipeline.fitted(photo, points, asked.code, all_clear=True)
        return Held(
            self._pipeline.change(face, asked.code, asked.angles, asked.seed), face.visibility
        )

    def draw(self, photo: tf.Tensor, faces: np.ndarray, held: list[Held]) -> np.ndarray:
        """Draws a frame. Hands move, so what is in front of each face is looked for afresh."""
        stages, canvas = self._pipeline.stages, photo
        for points, (edit, visibility) in zip(faces[::-1], held[::-1], strict=True):
            shown = self._pipeline.uncovered(edit, stages.clear(photo, points, visibility))
            canvas = stages.lay(canvas, stages.in_place(photo, points, shown))
        return canvas
