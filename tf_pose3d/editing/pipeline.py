"""The whole edit, which every interface runs.

The methods here join the stages. They run as Python, and AutoGraph makes one graph of them for
export.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tf_pose3d.attributes import PAPER_CODE
from tf_pose3d.editing import head_study
from tf_pose3d.editing.compositing import Patch
from tf_pose3d.editing.edits import FITTED, Edit, Fitted
from tf_pose3d.editing.stages import Stages, StoredStages
from tf_pose3d.editing.translation import Translator
from tf_pose3d.store import Store

# From the skin outward, so that a fringe falls over the spectacles and lipstick is on the smile.
_LAYERS = ("smile", "stubble", "lipstick", "glasses", "sunglasses", "bangs")

# For each attribute: its strength to add it, minus that to remove it, or 0.
type Code = list[float] | tf.Tensor
type Rows = Callable[[Any], Any]  # from a face's number to something of that face


def _each(function: Rows, count: Any, spec: Any) -> Rows:
    """Computes something for each face. Only a graph needs the results stacked, which is slow."""
    if tf.executing_eagerly():
        return [function(index) for index in range(count)].__getitem__
    stacked = tf.map_fn(function, tf.range(count), fn_output_signature=spec)
    return lambda index: type(stacked)(*(part[index] for part in stacked))


class Pipeline:
    def __init__(self, weights: Store, stages: Stages | StoredStages) -> None:
        self.layout, self.attributes, self.stages = weights.layout, weights.attributes, stages
        self.translator = Translator.among(("cyclegan", "stargan"), weights)
        self._no_edit = Edit.none()
        self._of_hair = [weights.attribute(n).adding.get("hair", False) for n in self.attributes]

    def fitted(
        self, photo: tf.Tensor, points: tf.Tensor, code: Code, all_clear: bool = False
    ) -> Fitted:
        """Returns a face with its texture, and what a code's edits need of its surroundings."""
        face, code = self.stages.texture(photo, points), tf.cast(code, tf.float32)
        clear, hair = face.clear, face.hair
        if not all_clear and tf.reduce_any(code != 0):
            clear = self.stages.clear(photo, points, face.visibility)
        if tf.reduce_any((code > 0) & self._of_hair):
            hair = self.stages.hair(photo, points)
        return face._replace(clear=clear, hair=hair)

    def change(self, face: Fitted, code: Code, angles: tf.Tensor, seed: int) -> Edit:
        """Returns the edit for an attribute code: removals first, then additions."""
        shape, shown = self.stages.frontal(face.points, angles)
        layers = [*(name for name in self.attributes if name not in _LAYERS), *_LAYERS]
        translated = self.translator.attributes if self.translator else ()
        edit = self._no_edit
        for sign, order in ((-1, layers[::-1]), (1, layers)):
            for name in order:
                strength = code[self.attributes.index(name)]
                if sign * strength > 0:
                    if self.translator and sign > 0 and name in translated:
                        bit, texture = list(PAPER_CODE).index(name), edit.apply(face.texture)
                        edit = edit.then(self.translator.edit(texture, shape, bit, strength))
                    else:
                        stage = self.stages.attribute(name)
                        edit = stage(edit, face, shape, shown, strength, seed)
        return self.uncovered(edit, face.clear)

    def uncovered(self, edit: Edit, clear: tf.Tensor) -> Edit:
        if tf.reduce_min(clear) < 1:
            edit = self.stages.uncovered(edit, clear)
        return edit

    def prepare(
        self, photo: tf.Tensor, faces: tf.Tensor, code: Code, redrawn: bool
    ) -> tuple[Rows, Rows | None]:
        """Returns what `draw` needs of a photo's [N, 468, 3] faces: their textures and heads.

        Heads are studied only if they are to be `redrawn`: turned, or cut out.
        """
        stages, count = self.stages, len(faces)
        fitted = _each(lambda index: self.fitted(photo, faces[index], code), count, FITTED)
        if not redrawn:
            return fitted, None
        return fitted, _each(lambda i: stages.study(photo, fitted(i)), count, head_study.SPEC)

    def draw(
        self,
        photo: tf.Tensor,
        fitted: Rows,
        heads: Rows | None,
        code: Code,
        angles: tf.Tensor,
        seed: int,
        cut_out: bool,
    ) -> tf.Tensor:
        """Edits the prepared faces, and sets their [N, 3] angles. NaN angles stay as they are.

        Returns the photo or, if `cut_out`, the faces alone: on black, with alpha as a 4th channel.
        """
        stages, canvas = self.stages, self._backdrop(photo, heads, angles, cut_out)
        for index in range(len(angles) - 1, -1, -1):  # The largest is likely the nearest.
            face = fitted(index)
            edit = self.change(face, code, angles[index], seed)
            if heads is None:
                patch = stages.in_place(photo, face.points, edit)
            else:
                patch = stages.turned(photo, heads(index), edit, angles[index], cut_out)
            canvas = self._laid(canvas, patch)
            if heads is not None and not cut_out and stages.guesses(face.points, angles[index]):
                patch = stages.retouched(canvas, heads(index), edit, angles[index])
                canvas = self._laid(canvas, patch)
        return canvas

    def _laid(self, canvas: tf.Tensor, patch: Patch) -> tf.Tensor:
        laid = self.stages.lay(canvas, patch)
        # A graph's loop needs the shape. Outside one, this would copy the whole photo.
        return laid if tf.executing_eagerly() else tf.ensure_shape(laid, canvas.shape)

    def _backdrop(
        self, photo: tf.Tensor, heads: Rows | None, angles: tf.Tensor, cut_out: bool
    ) -> tf.Tensor:
        """Returns what the faces are drawn on. It comes first, or it would smear a neighbour."""
        if cut_out:
            return tf.zeros([*photo.shape[:2], 4], tf.uint8)
        if heads is not None:
            for index in range(len(angles) - 1, -1, -1):
                patch = self.stages.behind(photo, heads(index), angles[index])
                photo = self._laid(photo, patch)
        return photo
