"""The steps of an edit. Each is a graph of its own, so an edit pays only for what it needs."""

import functools
import itertools
import typing
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from tf_pose3d.editing import (
    completion,
    compositing,
    covering,
    hair,
    head_study,
    judging,
    retouching,
    rotation,
    surface,
    turning,
)
from tf_pose3d.editing.attribute_edit import AttributeEditor
from tf_pose3d.editing.compositing import Patch
from tf_pose3d.editing.edits import EDIT, FITTED, GRID, Edit, Fitted
from tf_pose3d.editing.finding import PHOTO, POINTS, Finder
from tf_pose3d.editing.graphs import Graphs
from tf_pose3d.editing.head_study import Head
from tf_pose3d.geometry import arcface, head, pose, unwrap
from tf_pose3d.geometry.crop import HAIR_RADIUS, Crop
from tf_pose3d.networks import capg, judge, matte, retoucher, tc_gan
from tf_pose3d.store import Store

_ANGLES, _FLAG = tf.TensorSpec([3]), tf.TensorSpec([], tf.bool)
_PATCH = Patch(
    tf.TensorSpec([2], tf.int32), tf.TensorSpec([None, None, 3]), tf.TensorSpec([None, None, 1])
)
_PORTRAIT = 1.9  # eye distances from the middle of the head to the edge


def _stage(*inputs: Any) -> Callable[[Callable[..., Any]], Any]:
    return tf.function(input_signature=inputs)


class Stages(tf.Module):
    def __init__(self, weights: Store) -> None:
        super().__init__()
        self.weights, self.layout = weights, weights.layout
        self.finder = Finder(weights)
        self.completer = weights.load("tc_gan", tc_gan.build)
        self.segmenter = weights.load("matte", matte.build)
        self.cover = weights.load("cover", matte.build)
        self.retoucher = weights.load("retoucher", retoucher.build)
        self.classifier = weights.load("judge", judge.build)
        self.rotator = weights.load("capg", capg.generator)
        self.editor = functools.cache(
            lambda name: AttributeEditor(weights.attribute(name), weights)
        )

    def attribute(self, name: str) -> Any:
        """Returns the stage that adds or removes one attribute: `AttributeEditor.edit`."""
        return self.editor(name).edit

    @_stage(PHOTO)
    def find(self, photo: tf.Tensor) -> tf.Tensor:
        return self.finder(photo)

    @_stage(PHOTO, POINTS)
    def follow(self, photo: tf.Tensor, points: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return self.finder.follow(photo, points)

    @_stage(PHOTO, POINTS)
    def judge(self, photo: tf.Tensor, points: tf.Tensor) -> tf.Tensor:
        return judging.chances(self.classifier, photo, points, self.layout)

    @_stage(PHOTO, POINTS)
    def texture(self, photo: tf.Tensor, points: tf.Tensor) -> Fitted:
        """Unwraps a face and completes its texture."""
        at, mesh = pose.fit(points, self.layout.reference), self.layout.mesh(points)
        texture, visibility = unwrap.unwrap(photo, mesh, at.scale, self.layout)
        completed = completion.complete(self.completer, texture[None], visibility[None], mesh[None])
        return Fitted.bare(points, visibility, completed[0])

    @_stage(PHOTO, POINTS, GRID)
    def clear(self, photo: tf.Tensor, points: tf.Tensor, visibility: tf.Tensor) -> tf.Tensor:
        at, mesh = pose.fit(points, self.layout.reference), self.layout.mesh(points)
        return covering.clear(self.cover, photo, at, mesh, visibility)

    @_stage(PHOTO, POINTS)
    def hair(self, photo: tf.Tensor, points: tf.Tensor) -> tf.Tensor:
        return hair.colour(self.segmenter, photo, points, self.layout)

    @_stage(POINTS, _ANGLES)
    def frontal(self, points: tf.Tensor, angles: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns a face's frontal shape, and its angles with those that are not NaN set."""
        at = pose.fit(points, self.layout.reference)
        own = pose.to_angles(at.rotation)
        return at.undo(points), tf.where(tf.math.is_nan(angles), own, angles)

    @_stage(EDIT, GRID)
    def uncovered(self, edit: Edit, clear: tf.Tensor) -> Edit:
        return covering.uncovered(edit, clear)

    @_stage(POINTS, _ANGLES)
    def posed(self, points: tf.Tensor, angles: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns a face's angles and its points after its whole head is turned."""
        shape, shown = self.frontal(points, angles)
        return shown, head.turned(pose.fit(points, self.layout.reference), angles).apply(shape)

    @_stage(PHOTO, POINTS, tf.TensorSpec([], tf.int32))
    def portrait(
        self, photo: tf.Tensor, points: tf.Tensor, size: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns a head and its points, at the scale of a recogniser's crop of a size."""
        crop = Crop.around_hair(pose.fit(points, self.layout.reference))
        crop = crop._replace(radius=crop.radius * _PORTRAIT / HAIR_RADIUS, tilt=tf.constant(0.0))
        side = tf.round(tf.cast(size, tf.float32) * arcface.EYE_DISTANCE * 2 * _PORTRAIT)
        picture = crop.cut(photo, tf.cast(side, tf.int32))
        picture = tf.image.convert_image_dtype(picture, tf.uint8, saturate=True)
        return picture, (crop.enter(points) + np.array([1, 1, 0], np.float32)) * side / 2

    @_stage(PHOTO, POINTS, EDIT)
    def in_place(self, photo: tf.Tensor, points: tf.Tensor, edit: Edit) -> Patch:
        return compositing.in_place(photo, points, edit, self.layout)

    @_stage(PHOTO, FITTED)
    def study(self, photo: tf.Tensor, face: Fitted) -> Head:
        return head_study.study(photo, face, self.segmenter, self.completer, self.layout)

    @_stage(PHOTO, head_study.SPEC, EDIT, _ANGLES, _FLAG)
    def turned(
        self, photo: tf.Tensor, found: Head, edit: Edit, angles: tf.Tensor, alone: tf.Tensor
    ) -> Patch:
        return turning.turned(photo, found, edit, angles, alone, self.layout)

    @_stage(PHOTO, head_study.SPEC, _ANGLES)
    def behind(self, photo: tf.Tensor, found: Head, angles: tf.Tensor) -> Patch:
        return turning.behind(photo, found, angles, self.layout)

    def unretouched(self, photo: tf.Tensor, found: Head, angles: tf.Tensor) -> tf.Tensor:
        """Turns one head in its photo, for training records."""
        canvas = self.lay(photo, self.behind(photo, found, angles))
        canvas = self.lay(canvas, self.turned(photo, found, Edit.none(), angles, False))
        return tf.ensure_shape(canvas, photo.shape)

    @_stage(POINTS, _ANGLES)
    def guesses(self, points: tf.Tensor, angles: tf.Tensor) -> tf.Tensor:
        """Says whether a turn leaves anything for the retoucher."""
        old = pose.fit(points, self.layout.reference)
        return retouching.needed(old, old.turned(angles))

    @_stage(PHOTO, head_study.SPEC, EDIT, _ANGLES)
    def retouched(self, canvas: tf.Tensor, found: Head, edit: Edit, angles: tf.Tensor) -> Patch:
        networks = self.retoucher, self.segmenter
        return retouching.retouched(*networks, canvas, found, edit, angles, self.layout)

    @_stage(tf.TensorSpec([None, None, None], tf.uint8), _PATCH)
    def lay(self, canvas: tf.Tensor, patch: Patch) -> tf.Tensor:
        return compositing.lay(canvas, patch)

    @_stage(PHOTO, FITTED, EDIT)
    def textured(self, photo: tf.Tensor, face: Fitted, edit: Edit) -> surface.Surface:
        return surface.of(photo, face, edit, self.layout)

    @_stage(PHOTO, POINTS, _ANGLES)
    def rotated(self, photo: tf.Tensor, points: tf.Tensor, angles: tf.Tensor) -> tf.Tensor:
        return rotation.rotated(self.rotator, photo, points, angles, self.layout)


class StoredStages:
    """Runs `Stages` from stored graphs, giving arrays. Networks are built only to trace one."""

    def __init__(self, weights: Store) -> None:
        self._weights, self._graphs = weights, Graphs(weights.digest)
        if not self._graphs.folder.is_dir():
            _ = self.traced  # Weights that cannot be loaded are reported before any photo is read.

    @functools.cached_property
    def traced(self) -> Stages:
        return Stages(self._weights)

    def _called(self, name: str, trace: Callable[[], Any], returns: Any) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            groups = (each if isinstance(each, tuple) else [each] for each in arguments)
            results = self._graphs.get(name, trace)(*itertools.chain(*groups))
            return results[0] if returns is tf.Tensor else getattr(returns, "_make", tuple)(results)

        return call

    def attribute(self, name: str) -> Callable[..., Edit]:
        return self._called(f"attribute.{name}", lambda: self.traced.attribute(name), Edit)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        returns = typing.get_type_hints(getattr(Stages, name).python_function)["return"]
        return self._called(
            name, lambda: getattr(self.traced, name).get_concrete_function(), returns
        )
