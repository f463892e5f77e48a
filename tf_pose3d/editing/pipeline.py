"""The whole edit as one tf.Module, which every interface runs.

Each stage is a graph of its own, traced on first use, so an edit pays only for what it needs. The
methods that join the stages run as Python here, and AutoGraph makes one graph of them for export.
"""

import functools
from typing import TypeAlias, TypeVar

import tensorflow as tf

from tf_pose3d.attributes import PAPER_CODE
from tf_pose3d.editing import completion, compositing, head_study, surface, turning
from tf_pose3d.editing.attribute_edit import AttributeEditor, Edit
from tf_pose3d.editing.compositing import Fitted, Patch
from tf_pose3d.editing.finding import PHOTO, Finder
from tf_pose3d.editing.head_study import Head
from tf_pose3d.editing.translation import Translator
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


# For each attribute: its strength to add it, minus that to remove it, or 0.
Code: TypeAlias = list[float] | tf.Tensor
Parts = TypeVar("Parts", Fitted, Head)


def _row(stacked: Parts, index: tf.Tensor) -> Parts:
    return type(stacked)(*(part[index] for part in stacked))


class Pipeline(tf.Module):
    def __init__(self, weights: Store) -> None:
        super().__init__()
        self.layout = weights.layout
        self.find = Finder(weights)
        self.completer = weights.load("tc_gan", tc_gan.build)
        self.segmenter = weights.load("matte", matte.build)
        self.attributes = weights.attributes
        self.editor = functools.cache(
            lambda name: AttributeEditor(weights.attribute(name), weights)
        )
        self.translator = Translator.among(("cyclegan", "stargan"), weights)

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

    def change(self, face: Fitted, code: Code, angles: tf.Tensor, seed: int) -> Edit:
        """Returns the edit for an attribute code: removals first, then additions."""
        shape, shown = self.frontal(face.points, angles)
        layers = [*(name for name in self.attributes if name not in _LAYERS), *_LAYERS]
        translated = self.translator.attributes if self.translator else ()
        edit = Edit.none()
        for sign, order in ((-1, layers[::-1]), (1, layers)):
            for name in order:
                strength = code[self.attributes.index(name)]
                if sign * strength > 0:
                    texture = edit.apply(face.texture)
                    if self.translator and sign > 0 and name in translated:
                        bit = list(PAPER_CODE).index(name)
                        step = self.translator.edit(texture, shape, bit, strength)
                    else:
                        step = self.editor(name).edit(texture, shape, shown[0], strength, seed)
                    edit = edit.then(step)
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

    @tf.function(input_signature=[PHOTO, _FITTED, _EDIT])
    def textured(self, photo: tf.Tensor, face: Fitted, edit: Edit) -> surface.Surface:
        return surface.of(photo, face, edit, self.layout)

    def prepare(
        self, photo: tf.Tensor, faces: tf.Tensor, redrawn: bool
    ) -> tuple[Fitted, Head | None]:
        """Returns what `draw` needs of a photo's [N, 468, 3] faces, each part stacked N deep.

        Heads are studied only if they are to be `redrawn`: turned, or cut out.
        """
        fitted = tf.map_fn(
            lambda points: self.texture(photo, points), faces, fn_output_signature=_FITTED
        )
        if not redrawn:
            return fitted, None
        study = functools.partial(self.study, photo)
        return fitted, tf.map_fn(study, fitted, fn_output_signature=head_study.SPEC)

    def draw(
        self,
        photo: tf.Tensor,
        fitted: Fitted,
        heads: Head | None,
        code: Code,
        angles: tf.Tensor,
        seed: int,
        cut_out: bool,
    ) -> tf.Tensor:
        """Edits the prepared faces, and sets their [N, 3] angles. NaN angles stay as they are.

        Returns the photo or, if `cut_out`, the faces alone: on black, with alpha as a 4th channel.
        """
        canvas = tf.zeros([*photo.shape[:2], 4], tf.uint8) if cut_out else photo
        order = tf.range(len(angles))[::-1]  # The largest is likely the nearest, and goes on top.
        if heads is not None and not cut_out:  # All of these first, or one would smear a face.
            for index in order:
                patch = self.behind(canvas, _row(heads, index), angles[index])
                canvas = tf.ensure_shape(self.lay(canvas, patch), canvas.shape)
        for index in order:
            face = _row(fitted, index)
            edit = self.change(face, code, angles[index], seed)
            if heads is None:
                patch = self.in_place(photo, face, edit)
            else:
                patch = self.turned(photo, _row(heads, index), edit, angles[index], cut_out)
            canvas = tf.ensure_shape(self.lay(canvas, patch), canvas.shape)
        return canvas
