"""Runs 3DA-GAN's networks for one attribute on a completed texture."""

import tensorflow as tf

from tf_pose3d.attributes import Attribute
from tf_pose3d.editing import finishing
from tf_pose3d.editing.edits import EDIT, FITTED, Edit, Fitted
from tf_pose3d.editing.window import VIEW_UNIT, Window
from tf_pose3d.geometry import expression, landmarks, pose, regions, sampling
from tf_pose3d.networks.attribute_generator import STYLE_SIZE
from tf_pose3d.networks.discriminator import PRESENCE
from tf_pose3d.store import Store

_TYPICAL_SKIN = (0.65, 0.45, 0.37)
_SURELY_THERE, _DOUBT = 4.5, 2.0  # in the discriminator's logits
# Few photos are turned further, and frames drawn so are smeared.
_WELL_TRAINED_VIEW = 12 / VIEW_UNIT


class AttributeEditor(tf.Module):
    def __init__(self, attribute: Attribute, weights: Store) -> None:
        super().__init__()
        self.window = Window(attribute, weights.layout)
        self.add, self.remove, self.discriminator = (
            weights.load(name, build) for name, build in self.window.builders().items()
        )
        self.findings = self.add.get_layer("findings")
        # Traced here, or TensorFlow takes the six attributes' graphs for retracing and warns.
        self.edit = tf.function(self._edit).get_concrete_function(
            EDIT,
            FITTED,
            tf.TensorSpec([landmarks.POINTS, 3]),
            tf.TensorSpec([3]),
            tf.TensorSpec([]),
            tf.TensorSpec([], tf.int32),
        )

    def _still_to_do(self, presence: tf.Tensor, shape: tf.Tensor, adding: tf.Tensor) -> tf.Tensor:
        """Returns 0 for a face that is plainly as asked already, and 1 for one that is not."""
        attribute = self.window.attribute
        absent = -attribute.surely_absent
        to_remove = sampling.smoothstep(presence, absent, absent + _DOUBT)
        if attribute.moves_shape:  # The discriminator knows only smiles that show teeth.
            progress = expression.progress(shape, tf.convert_to_tensor(self.findings.motion))
            to_remove = tf.maximum(to_remove, sampling.smoothstep(progress, 0.25, 0.55))
        to_add = sampling.smoothstep(presence, _SURELY_THERE, _SURELY_THERE - _DOUBT)
        return tf.where(adding, to_add, to_remove)

    def _added(self, inputs: dict[str, tf.Tensor], face: Fitted) -> tuple[tf.Tensor, tf.Tensor]:
        view = tf.clip_by_value(inputs["view"], -_WELL_TRAINED_VIEW, _WELL_TRAINED_VIEW)
        attribute = self.window.attribute
        darkens = attribute.darkens
        # A shadow is the same on any skin, and unusual colours would only make it blotchy.
        colours = 0 * inputs["colours"] + _TYPICAL_SKIN if darkens else inputs["colours"]
        colours = tf.where([[False], [True]] & tf.math.is_finite(face.hair), face.hair, colours)
        if attribute.painted:  # Teeth are drawn from the skin's colour, but do not darken with it.
            dimness = sum(_TYPICAL_SKIN) / (tf.reduce_sum(colours, axis=-1, keepdims=True) + 0.1)
            colours *= tf.maximum(dimness, 1.0) ** 0.45
        outputs = self.add({**inputs, "view": view, "colours": colours})
        keep, paint = (outputs.get(f"fine_{part}", outputs[part]) for part in ("keep", "paint"))
        sharpness = finishing.sharpness(pose.fit(face.points, self.window.layout.reference).scale)
        if attribute.adding.get("hair"):
            soft = [tf.image.resize(outputs[part], keep.shape[1:3]) for part in ("keep", "paint")]
            sharpness = tf.maximum(sharpness, 0.6)
            keep, paint = (
                a + sharpness * (b - a) for a, b in zip(soft, (keep, paint), strict=True)
            )
        if darkens:
            keep = tf.minimum(tf.reduce_mean(keep, axis=-1, keepdims=True), 1.0)
        if attribute.whiskers:
            keep = finishing.with_whiskers(keep, attribute.window, sharpness)
            paint = 0 * keep
        if attribute.arms:
            keep, paint = finishing.with_arms(keep, paint, attribute.window, attribute.arms)
        return keep * tf.ones(3), paint

    def _removed(self, inputs: dict[str, tf.Tensor]) -> tuple[tf.Tensor, tf.Tensor]:
        keep, after = tf.ones(3), inputs["texture"]
        no_style = tf.zeros_like(inputs["style"])  # It is trained without one.
        for _ in range(self.window.attribute.removal_passes):
            outputs = self.remove({**inputs, "texture": after, "style": no_style})
            keep, after = keep * outputs["keep"], outputs["keep"] * after + outputs["paint"]
        if self.window.attribute.moves_shape:  # A highlight on closed lips would look like teeth.
            lightest = tf.maximum(inputs["texture"], 0.9 * inputs["colours"][:, None, None, 0])
            after -= self.window.part_of("lips") * tf.maximum(after - lightest, 0.0)
        # The photo's own detail would draw the outline of what was removed, so none is kept there.
        change = tf.reduce_max(tf.abs(after - inputs["texture"]), axis=-1, keepdims=True)
        change = tf.nn.avg_pool2d(tf.nn.max_pool2d(change, 5, 1, "SAME"), 3, 1, "SAME")
        keep *= sampling.smoothstep(change, 0.14, 0.05)
        return keep, after - keep * inputs["texture"]

    def _change(
        self, keep: tf.Tensor, paint: tf.Tensor, before: tf.Tensor, amount: tf.Tensor, adding: bool
    ) -> list[tf.Tensor]:
        """Returns an amount of a generator's edit on the whole map: `keep - 1`, and `paint`."""
        before = tf.image.resize(before, keep.shape[1:3])
        after = before + amount * (keep * before + paint - before)
        after = tf.debugging.check_numerics(after, "3DA-GAN's generator")
        # Past strength 1, a negative `keep` would print the photo's detail in reverse.
        keep = tf.maximum(1 + amount * (keep - 1), 0.0)
        gain = self.window.gain(adding).repeat(3, axis=-1)
        return [self.window.paste(part) * gain for part in (keep - 1, after - keep * before)]

    def _edit(
        self,
        so_far: Edit,
        face: Fitted,
        shape: tf.Tensor,
        angles: tf.Tensor,
        strength: tf.Tensor,
        seed: tf.Tensor,
    ) -> Edit:
        """Adds the attribute to an edit of a face and its frontal shape; below 0, removes it."""
        window, findings = self.window, self.findings
        cuts = window.cut(so_far.apply(face.texture), angles[0])
        verdicts = self.discriminator((cuts["texture"] * window.judged, cuts["view"]))[1]
        presence = tf.reduce_sum(verdicts[:, 0, PRESENCE] * tf.nn.softmax(cuts["view"][:, 0]))
        presence = tf.debugging.check_numerics(presence, "3DA-GAN's discriminator")
        strength *= self._still_to_do(presence, shape, adding=strength > 0)

        choices = window.attribute.styles
        style = tf.gather(findings.styles, tf.gather(choices, seed % len(choices)))
        inputs = {**cuts, "style": tf.broadcast_to(style, [len(cuts["view"]), STYLE_SIZE])}
        darker, paint = tf.cond(
            strength > 0,
            lambda: self._change(*self._added(inputs, face), cuts["texture"], strength, True),
            lambda: self._change(*self._removed(inputs), cuts["texture"], -strength, False),
        )

        motion = lift = Edit.none().motion
        if window.attribute.stands_off:
            lift = finishing.volume(window.layout) * sampling.smoothstep(strength, 0.0, 0.2)
        if window.attribute.moves_shape:
            # The mesh's rim holds still, so the face stays joined to the photo around it.
            offset = expression.offset(shape, tf.convert_to_tensor(findings.motion), strength)
            motion = window.layout.mesh(offset) * regions.at_vertices(window.layout, "lower_face")
        return so_far.then(Edit(1 + darker, paint, motion, lift))
