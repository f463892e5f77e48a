"""What each side of a compact GAN minimises on a batch. In keras.ops, so any backend can play."""

from collections.abc import Callable
from typing import Any, NamedTuple

import keras
from keras import ops

from tf_pose3d.networks import retoucher
from tf_pose3d.networks.attribute_generator import STYLE_SIZE
from tf_pose3d.networks.discriminator import PRESENCE, QUALITY, WITH, WITHOUT
from tf_pose3d.training import losses
from tf_pose3d.training.losses import Tensor
from tf_pose3d.training.settings import Settings

Batch = dict[str, Any]

_STYLE_NOISE = 0.3  # keeps the styles between two seen ones meaningful
_RAW_PENALTY = 2e-3  # keeps activations out of saturation, from which a shut matte never reopens


class Round(NamedTuple):
    terms: dict[str, Tensor]
    objectives: tuple[Tensor, Tensor]  # the generators', and the discriminator's
    score: Callable[[Tensor], Tensor]  # the discriminator's logits for `real`, for R1
    real: Tensor


def generate(generator: keras.Model, face: Batch, style: Tensor = None) -> Batch:
    """Returns an attribute generator's outputs, with the edited `texture`."""
    if style is None:
        style = ops.zeros([ops.shape(face["texture"])[0], STYLE_SIZE])
    outputs = generator({**face, "style": style})
    return {**outputs, "texture": outputs["keep"] * face["texture"] + outputs["paint"]}


def _edited(face: Batch, outputs: Batch) -> Batch:
    """Returns a face after an edit, as a fixed input: the first half of a cycle cannot then learn
    to hide the original in its output for the second half to read."""
    return {**face, "texture": ops.stop_gradient(outputs["texture"])}


def _untouched(keep: Tensor) -> Tensor:
    """Returns 1 where an edit did next to nothing, and 0 on and beside what it changed.

    The inverse must paint over the latter wholly. Brightening a frame until it matches the skin
    would do in the map, but leave its ghost in a sharper photo.
    """
    change = ops.max(ops.abs(ops.stop_gradient(keep) - 1), axis=-1, keepdims=True)
    ramp = ops.clip((0.45 - ops.max_pool(change, 3, 1, "same")) / 0.3, 0.0, 1.0)
    return ramp * ramp * (3 - 2 * ramp)


def _as_coded(logits: Tensor, code: Tensor) -> Tensor:
    """Picks A's verdict on each face for its [B, 1] code."""
    return logits[..., WITHOUT] * (1 - code) + logits[..., WITH] * code


class AttributeGame(NamedTuple):
    """3DA-GAN (section 3.3) for one attribute, in its CycleGAN variant.

    The attribute code picks the network: `add` is G_a and `remove` is its inverse. Both directions
    are trained at once, so each term of Eq. 15 is the mean of two. Q and A are heads of one trunk.
    """

    settings: Settings
    add: keras.Model
    remove: keras.Model
    discriminator: keras.Model
    mask: Tensor  # what may change
    judged: Tensor  # what the discriminator sees

    def judge(self, texture: Tensor, view: Tensor, shift: Tensor) -> list[Tensor]:
        shifted = ops.roll(texture * self.judged, (shift[0], shift[1]), axis=(1, 2))
        return list(self.discriminator((shifted, view)))

    def style(self, removed: Batch, noise: Tensor) -> Tensor:
        """The style that the inverse reads lets G_a put back the very thing that was removed."""
        return removed["style"] + _STYLE_NOISE * noise if self.settings.read_styles else noise

    def play(self, batch: Batch, step: Tensor) -> Round:
        settings, without, having = self.settings, batch["without"], batch["with"]
        noise, shift, size = batch["noise"], batch["shift"][0], batch["noise"].shape[0]
        # Phase one gives each generator faces that already have its code, so nothing may change.
        phase_two = step >= settings.phase_one_steps
        changing = ops.cast(phase_two, "float32")
        to_add, to_remove = (
            {name: ops.where(phase_two, one[name], other[name]) for name in one}
            for one, other in ((without, having), (having, without))
        )
        real, real_view, source, source_view = (
            ops.concatenate([one[name], other[name]])
            for one, other in ((without, having), (to_remove, to_add))
            for name in ("texture", "view")
        )
        code = ops.repeat(ops.arange(2.0), size)[:, None]  # of the real and of the generated alike

        removed = generate(self.remove, to_remove)
        style = self.style(removed, noise)
        added = generate(self.add, to_add, ops.stop_gradient(style))
        undone = generate(self.remove, _edited(to_add, added))
        fake = ops.concatenate([removed["texture"], added["texture"]])
        cycled, start = undone["texture"], to_add["texture"]
        if settings.read_styles:
            redone = generate(self.add, _edited(to_remove, removed), style)
            cycled, start = ops.concatenate([redone["texture"], cycled]), source
        on_real = self.judge(real, real_view, shift)
        on_fake = self.judge(fake, source_view, shift)
        real_a, fake_a = ([_as_coded(x, code) for x in heads] for heads in (on_real, on_fake))
        real_q, fake_q = on_real[0][..., QUALITY], on_fake[0][..., QUALITY]
        terms = {
            "quality": losses.adversarial(fake_q),
            "cycle": losses.reconstruction(cycled, start, self.judged),
            "masked": losses.reconstruction(fake, source, 1 - changing * self.mask),
            "attribute": sum(map(losses.adversarial, fake_a)) / 2,
            "change": sum(losses.reconstruction(o["keep"], 1.0) for o in (added, removed)) / 2,
            "matte": losses.reconstruction(undone["keep"], _untouched(added["keep"])),
            "discriminator_q": losses.discriminator(real_q, fake_q),
            "discriminator_a": sum(map(losses.discriminator, real_a, fake_a)) / 2,
            "presence": losses.classification(on_real[1][..., PRESENCE], code),
        }
        total = (  # Eq. 15
            settings.eta_qa * terms["quality"]
            + settings.eta_cc * terms["cycle"]
            + settings.eta_ra * terms["masked"]
            + settings.eta_av * terms["attribute"] * changing
            + settings.eta_change * terms["change"]
            + settings.eta_matte * terms["matte"]
            + _RAW_PENALTY * sum(ops.mean(o["raw"] ** 2) for o in (added, removed))
        )
        if settings.eta_detail:
            terms["detail"] = losses.detail(*(x * self.judged for x in (cycled, start)))
            total += settings.eta_detail * terms["detail"]
        if settings.eta_id:
            same = generate(self.remove, without), generate(self.add, having, style)
            kept = ops.concatenate([outputs["texture"] for outputs in same])
            terms["identity"] = losses.reconstruction(kept, real)
            total += settings.eta_id * terms["identity"]
        # A real face under the wrong code is a negative for A too, which teaches it quickly.
        miscoded = losses.adversarial(-_as_coded(on_real[1], 1 - code))
        judging = terms["discriminator_a"] + 0.25 * (terms["presence"] + miscoded)
        judging += settings.eta_qa * terms["discriminator_q"]

        def score(texture: Tensor) -> Tensor:
            verdicts = self.judge(texture, real_view, shift)
            return sum(ops.mean(_as_coded(logits, code), axis=1) for logits in verdicts)

        return Round(terms, (total, judging), score, real)


def retouched(network: keras.Model, batch: Batch) -> Tensor:
    return retoucher.applied(batch["drawn"], network((batch["drawn"], batch["guide"])))


def _set_in(picture: Tensor, batch: Batch, share: Tensor = 1.0) -> Tensor:
    """Lays the part of a picture that has a truth over the drawn turn."""
    return batch["drawn"] + share * batch["matte"] * (picture - batch["drawn"])


class RetouchingGame(NamedTuple):
    """The truth counts only where the retoucher is free, since elsewhere a turn is softer.

    The discriminator sees it set into the drawn turn, so that it can tell a seam.
    """

    settings: Settings
    generator: keras.Model
    discriminator: keras.Model

    def _judge(self, picture: Tensor) -> Tensor:
        return ops.add(*self.discriminator((picture, ops.zeros_like(picture[:, 0, 0, :1]))))

    def play(self, batch: Batch, step: Tensor) -> Round:
        settings, truth = self.settings, _set_in(batch["truth"], batch, batch["guide"][..., 3:])
        made = _set_in(retouched(self.generator, batch), batch)
        fake = self._judge(made)
        terms = {
            "reconstruction": losses.reconstruction(made, truth),
            "adversarial": losses.adversarial(fake),
            "discriminator": losses.discriminator(self._judge(truth), fake),
        }
        total = (
            settings.lambda_r * terms["reconstruction"] + settings.lambda_a * terms["adversarial"]
        )
        objectives = total, terms["discriminator"]
        return Round(terms, objectives, lambda real: ops.mean(self._judge(real), axis=1), truth)
