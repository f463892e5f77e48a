"""Everything that a config can set. Each field is a flag of `python -m tf_pose3d.train`."""

import dataclasses
from typing import Any

from tf_pose3d.errors import InputError

_WHOLE_PICTURE = ("cyclegan", "stargan", "cyclegan_2d", "stargan_2d")
_CHOICES: dict[str, tuple[Any, ...]] = {
    "network": (
        "shape",
        "matte",
        "cover",
        "judge",
        "tc_gan",
        "retoucher",
        "3da_gan",
        "capg",
        "embedder",
        *_WHOLE_PICTURE,
    ),
    "preset": ("compact", "paper"),
    "size": (64, 128, 256),
    "optimizer": ("adam", "muon"),
    "discriminator_optimizer": ("adam", "muon"),
    "precision": ("auto", "float32", "mixed_bfloat16"),
}
_COUNTS = ("width", "steps", "batch_size", "max_examples", "save_every")


def _flag(default: Any, description: str) -> Any:
    return dataclasses.field(default=default, metadata={"help": description})


@dataclasses.dataclass(frozen=True)
class Settings:
    network: str = _flag("", f"What to train: {', '.join(_CHOICES['network'])}.")
    preset: str = _flag("compact", "The build of shape, tc_gan or capg: compact or paper.")
    attribute: str = _flag("", "What 3da_gan learns; for the paper's GANs, one of their five.")
    region: str = _flag("", "Where a new attribute lies: a region's name, or a mask image.")
    like: str = _flag("", "The shipped attribute whose networks a new one copies.")
    styles: str = _flag("", "The stored styles that seeds 0, 1, 2... pick, as in 3,0,5.")
    size: int = _flag(256, "The side of the pictures of cyclegan, stargan and their baselines.")
    shortcut: bool = _flag(False, "Their generators predict a change, and not a whole picture.")
    width: int = _flag(16, "Channels in the networks' first layer; the others follow from it.")
    depth: int = _flag(0, "The shape network: more residual blocks at each size.")
    refined: bool = _flag(False, "The shape network: add a second stage, and train only that.")
    warm_start: bool = _flag(False, "Start from the weights in --model, or the shipped ones.")
    steps: int = _flag(1000, "The step to stop at.")
    batch_size: int = _flag(16, "Faces in a step.")
    max_examples: int = _flag(20000, "The most faces of a kind that a GAN keeps in memory.")
    seed: int = _flag(0, "Seeds the first weights and every batch.")
    save_every: int = _flag(500, "Steps between checkpoints and sample pictures.")
    precision: str = _flag("auto", "float32, mixed_bfloat16, or auto to time both and pick.")

    optimizer: str = _flag("adam", "The generator's or the shape network's: adam or muon.")
    discriminator_optimizer: str = _flag("adam", "The discriminator's: adam or muon.")
    learning_rate: float = _flag(1e-4, "The generator's or the shape network's peak rate.")
    discriminator_rate: float = _flag(1e-4, "The discriminator's peak rate.")
    beta_1: float = _flag(0.9, "The optimiser's momentum.")
    beta_2: float = _flag(0.99, "Adam's second moment.")
    clip_norm: float = _flag(5.0, "The longest gradient; 0: any.")
    weight_decay: float = _flag(0.0, "Decoupled weight decay.")
    schedule: int = _flag(0, "The step at which the rates reach 0, or --steps if later; 0: never.")
    decay_from: float = _flag(0.5, "The share of the schedule after which the rates fall.")
    averaging: float = _flag(0.995, "Decay of the moving average of weights, which is what ships.")
    r1: float = _flag(0.0, "Weight of the R1 penalty on the discriminator's gradient.")

    pairs: str = _flag("", "TC-GAN: records of the London Set, for a third of each batch.")
    mix: str = _flag(
        "", "TC-GAN, 3DA-GAN, CAPG-GAN, cover: a second folder of records to train on."
    )
    template: bool = _flag(False, "TC-GAN: learn a map of the average face under the paint.")
    lambda_r: float = _flag(1.0, "TC-GAN, retoucher: reconstruction (Eq. 3). CAPG-GAN: pixel.")
    lambda_a: float = _flag(
        0.1, "TC-GAN, retoucher: adversarial (Eq. 5). CAPG-GAN: each of its two."
    )
    lambda_tv: float = _flag(0.05, "TC-GAN (Eq. 6), CAPG-GAN: total variation.")
    lambda_mirror: float = _flag(
        0.0, "TC-GAN: likeness to the other side, where only that is known."
    )

    embedder: str = _flag("", "CAPG-GAN: a .keras recogniser, in place of the shipped embedder.")
    lambda_ip: float = _flag(0.02, "CAPG-GAN: identity.")

    phase_one_steps: int = _flag(0, "3DA-GAN: steps of reconstruction before attributes change.")
    eta_id: float = _flag(5.0, "3DA-GAN: identity (Eq. 8).")
    eta_qa: float = _flag(1.0, "3DA-GAN: quality adversarial (Eq. 10).")
    eta_cc: float = _flag(10.0, "3DA-GAN: cycle consistency (Eq. 11).")
    eta_ra: float = _flag(5.0, "3DA-GAN: masked reconstruction (Eq. 12).")
    eta_av: float = _flag(1.0, "3DA-GAN: attribute adversarial (Eq. 14).")
    plainest: float = _flag(1.0, "3DA-GAN: the share of examples to keep, the plainest to see.")
    read_styles: bool = _flag(
        True, "3DA-GAN: G_a puts back what was removed; else styles are noise."
    )
    strands: bool = _flag(False, "3DA-GAN: hair is drawn as strands, at twice the window's size.")
    solid: bool = _flag(False, "3DA-GAN: what is added has a smooth, sharp outline.")
    eta_detail: float = _flag(0.0, "3DA-GAN: a cycle returns as much fine detail as it was given.")
    eta_change: float = _flag(0.0, "3DA-GAN: how much of the window an edit covers.")
    eta_matte: float = _flag(0.0, "3DA-GAN: the inverse covers just what was added.")

    turned: bool = _flag(False, "The 2D baselines: train on turned photos too, as in real-a.")

    def tiny(self, devices: int) -> "Settings":
        """Returns the settings of a dry run: one step, and the paper's networks made narrow."""
        small = dataclasses.replace(self, steps=1, batch_size=2 * devices)
        if self.preset == "paper" or self.network in _WHOLE_PICTURE:
            return dataclasses.replace(small, width=2, size=64, warm_start=False)
        return small

    def __post_init__(self) -> None:
        for name, value in dataclasses.asdict(self).items():
            if name in _CHOICES and value not in _CHOICES[name]:
                raise InputError(f"--{name} must be one of {_CHOICES[name]}, not {value!r}")
            least = int(name in _COUNTS)
            if not isinstance(value, str) and not value >= least:
                raise InputError(f"--{name} must be at least {least}, not {value}")
