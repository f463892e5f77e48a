"""The whole edit as one tf.Module, which every interface runs.

Each stage is a graph of its own, traced on first use, so an edit pays only for what it needs.
"""

import functools
from collections.abc import Iterator

import tensorflow as tf

from tf_pose3d import attributes
from tf_pose3d.editing import completion, compositing, head_study, turning
from tf_pose3d.editing.attribute_edit import AttributeEditor, Edit
from tf_pose3d.editing.compositing import Fitted, Patch
from tf_pose3d.editing.finding import PHOTO, Finder
from tf_pose3d.editing.head_study import Head
from tf_pose3d.geometry import landmarks, pose, unwrap
from tf_pose3d.geometry.layout import GRID_SIZE, MAP_SIZE
from tf_pose3d.networks import matte, tc_gan
from tf_pose3d.store import Store

_POINTS = tf.TensorSpec([landmarks.POINTS, 3])
_ANGLES = tf.TensorSpec([3])
_MAP = tf.TensorSpec([MAP_SIZE, MAP_SIZE, 3])
_FITTED = Fitted(_POINTS, tf.TensorSpec([GRID_SIZE, GRID_SIZE, 1]), _MAP)
_EDIT = Edit(_MAP, _MAP, tf.TensorSpec([GRID_SIZE**2, 3]))
_PATCH = Patch(
    tf.TensorSpec([2], tf.int32), tf.TensorSpec([None, None, 3]), tf.TensorSpec([None, None, 1])
)

# From the skin outward, so that a fringe falls over the spectacles and lipstick is on the smile.
_LAYERS = ("smile", "stubble", "lipstick", "glasses", "sunglasses", "bangs")


class Pipeline(tf.Module):
    def __init__(self, weights: Store) -> None:
        super().__init__()
        self.layout = weights.layout
        self.find = Finder(weights)
        self.completer = weights.load("tc_gan", tc_gan.build)
        self.segmenter = weights.load("matte", matte.build)
        self.editor = functools.cache(lambda name: AttributeEditor(attributes.find(name), weights))

    @tf.function(input_signature=[PHOTO, _POINTS])
    def texture(self, photo: tf.Tensor, points: tf.Tensor) -> Fitted:
        """Unwraps a face and completes its texture."""
        head, mesh = pose.fit(points, self.layout.reference), self.layout.mesh(points)
        texture, visibility = unwrap.unwrap(photo, mesh, head.scale, self.layout)
        completed = completion.complete(self.completer, texture[None], visibility[None], mesh[None])
        return Fitted(points, visibility, completed[0])

    @tf.function(input_signature=[_POINTS, _ANGLES])
    def frontal(self, points: tf.Tensor, angles: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns a face's frontal shape, and its angles with those that are not NaN set."""
        head = pose.fit(points, self.layout.reference)
        return head.undo(points), tf.where(
            tf.math.is_nan(angles), pose.to_angles(head.rotation), angles
        )

    def change(self, face: Fitted, code: list[float], angles: tf.Tensor, seed: int) -> Edit:
        """Returns the edit for an attribute code: removals first, then additions."""
        shape, shown = self.frontal(face.points, angles)
        strengths = dict(zip(attributes.NAMES, code, strict=True))
        layers = [*_LAYERS, *(name for name in strengths if name not in _LAYERS)]
        steps = [name for name in reversed(layers) if strengths[name] < 0]
        steps += [name for name in layers if strengths[name] > 0]
        edit = Edit.none()
        for name in steps:
            texture = edit.apply(face.texture)
            edit = edit.then(
                self.editor(name).edit(texture, shape, shown[0], strengths[name], seed)
            )
        return edit

    @tf.function(input_signature=[PHOTO, _FITTED, _EDIT])
    def in_place(self, photo: tf.Tensor, face: Fitted, edit: Edit) -> Patch:
        return compositing.in_place(photo, face, edit, self.layout)

    @tf.function(input_signature=[PHOTO, _FITTED])
    def study(self, photo: tf.Tensor, face: Fitted) -> Head:
        return head_study.study(photo, face, self.segmenter, self.completer, self.layout)

    @tf.function(
        input_signature=[PHOTO, head_study.SPEC, _EDIT, _ANGLES, tf.TensorSpec([], tf.bool)]
    )
    def turned(
        self, photo: tf.Tensor, head: Head, edit: Edit, angles: tf.Tensor, alone: tf.Tensor
    ) -> Patch:
        return turning.turned(photo, head, edit, angles, alone, self.layout)

    @tf.function(input_signature=[PHOTO, head_study.SPEC, _ANGLES])
    def behind(self, photo: tf.Tensor, head: Head, angles: tf.Tensor) -> Patch:
        return turning.behind(photo, head, angles, self.layout)

    @tf.function(input_signature=[tf.TensorSpec([None, None, None], tf.uint8), _PATCH])
    def lay(self, canvas: tf.Tensor, patch: Patch) -> tf.Tensor:
        return compositing.lay(canvas, patch)

    def edit(
        self,
        photo: tf.Tensor,
        faces: tf.Tensor,
        code: list[float],
        poses: tf.Tensor,
        seed: int,
        cut_out: bool,
    ) -> Iterator[tf.Tensor]:
        """Edits the [N, 468, 3] faces of a photo, once for each of [P, N, 3] sets of angles.

        NaN angles stay as they are. Yields the photo or, if `cut_out`, the faces alone: on black,
        with alpha as a 4th channel.
        """
        # The largest is likely the nearest, so it goes on top.
        fitted = [self.texture(photo, points) for points in faces[::-1]]
        redrawn = cut_out or not tf.reduce_all(tf.math.is_nan(poses))
        heads = [self.study(photo, face) for face in fitted] if redrawn else []
        for angles in poses[:, ::-1]:
            canvas = tf.zeros([*photo.shape[:2], 4], tf.uint8) if cut_out else photo
            # All of these first, or one would smear a finished face.
            for index, head in enumerate([] if cut_out else heads):
                canvas = self.lay(canvas, self.behind(canvas, head, angles[index]))
            for index, face in enumerate(fitted):
                edit = self.change(face, code, angles[index], seed)
                if redrawn:
                    patch = self.turned(photo, heads[index], edit, angles[index], cut_out)
                else:
                    patch = self.in_place(photo, face, edit)
                canvas = self.lay(canvas, patch)
            yield canvas
