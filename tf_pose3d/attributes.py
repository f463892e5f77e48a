"""The attributes that can be edited. The command line reads this without loading TensorFlow."""

import dataclasses
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from tf_pose3d.errors import InputError

MAX_STRENGTH = 2.0
STYLES = tuple(range(8))  # that a generator stores


@dataclasses.dataclass(frozen=True)
class Attribute:
    """Where an attribute lies in the UV map, and how its generators may change it."""

    name: str
    region: str  # what may change (Figure 5), by its name in geometry/regions.py
    window: tuple[int, int, int, int]  # top, left, bottom, right of the texels the networks see
    size: tuple[int, int]  # the height and width they see them at, in multiples of 16
    aliases: tuple[str, ...] = ()
    # The window is on the left, and serves the right in mirror image: two lenses then match, and
    # each photo gives two examples at half the cost.
    mirrored: bool = False
    spared: str | None = None  # a region inside `region` that is neither changed nor judged
    painted: str | None = None  # a region inside `region` past which there is only light and shade
    # Options of the generator that adds it: see networks/attribute_generator.py.
    adding: dict[str, bool] = dataclasses.field(default_factory=dict)
    darkens: bool = False  # Adding it is a grey shadow, which never shifts the skin's hue.
    whiskers: bool = False  # That shadow is broken into specks.
    arms: float = 0.0  # the thickness in texels of the arms that carry a frame on to the ears
    stands_off: bool = False  # It lies above the scalp, as hair does.
    # The stored styles that seeds 0, 1, 2... pick: the best-looking on validation faces first.
    # A weight file's own list takes the place of this one.
    styles: Sequence[int] = STYLES
    kept: str | None = None  # a region that the networks see, but whose pixels stay the photo's
    removal_passes: int = 1  # Removing a thick frame leaves what looks like a wire one.
    moves_shape: bool = False
    # A face that the discriminator scores below minus this logit surely lacks the attribute.
    surely_absent: float = 4.5


ATTRIBUTES = (
    Attribute(
        "sunglasses", "eyes", (56, 0, 152, 144), (80, 128),
        mirrored=True, adding={"blind": True}, arms=5.5, styles=(0, 1, 2, 3, 4),
    ),
    Attribute(
        "glasses", "eyes", (56, 0, 152, 144), (80, 128), ("eyeglasses",),
        mirrored=True, adding={"blind": True}, arms=3.5, removal_passes=2, kept="eye_openings",
    ),
    Attribute(
        "lipstick", "lips", (156, 80, 220, 176), (64, 96), ("wearing_lipstick",),
        spared="teeth", adding={"tints": True, "blind": True}, surely_absent=14,
    ),
    Attribute(
        "stubble", "jaw", (136, 8, 252, 144), (96, 112), ("5_o_clock_shadow",),
        mirrored=True, spared="mouth", adding={"tints": True, "blind": True}, darkens=True,
        whiskers=True, styles=(2, 3, 4, 5, 6, 7), surely_absent=13,
    ),
    Attribute(
        "smile", "cheeks_and_mouth", (132, 48, 228, 144), (96, 96), ("smiling",),
        mirrored=True, spared="nose", painted="teeth_and_gums", adding={"blind": True},
        moves_shape=True, styles=(4, 5, 6, 7),
    ),
    Attribute(
        "bangs", "fringe", (0, 16, 120, 240), (64, 160), ("fringe",),
        adding={"blind": True, "hair": True}, stands_off=True, styles=(1, 2, 3, 0, 4, 5, 6, 7),
    ),
)  # fmt: skip
NAMES = tuple(attribute.name for attribute in ATTRIBUTES)
# The bits of the paper's code, with CelebA's label for each.
PAPER_CODE = {
    "sunglasses": "eyeglasses",
    "lipstick": "wearing_lipstick",
    "stubble": "5_o_clock_shadow",
    "smile": "smiling",
    "bangs": "bangs",
}
_ALIASES = {alias: attribute.name for attribute in ATTRIBUTES for alias in attribute.aliases}


def normalise(name: str) -> str:
    """Returns a name in lower case, its words joined by underscores."""
    return "_".join(re.findall(r"[^\W_]+", name.casefold()))


def canonical(name: str) -> str:
    return _ALIASES.get(normalise(name), normalise(name))


def names(model: Path | None) -> tuple[str, ...]:
    """Returns the shipped attributes' names, then those that a run's folder adds."""
    files = sorted(model.glob("*.add.npz")) if model else []
    own = (file.name.removesuffix(".add.npz") for file in files)
    return tuple(dict.fromkeys([*NAMES, *(name for name in own if name == normalise(name))]))


def _known(name: str, known: Sequence[str]) -> str:
    if canonical(name) not in known:
        raise InputError(f"unknown attribute {name!r}; the known ones are {', '.join(known)}")
    return canonical(name)


def find(name: str) -> Attribute:
    return ATTRIBUTES[NAMES.index(_known(name, NAMES))]


def code(
    add: str | Iterable[str],
    remove: str | Iterable[str],
    strength: float,
    known: Sequence[str] = NAMES,
) -> list[float]:
    """Returns a number for each attribute: `strength` to add it, minus that to remove it, or 0."""
    if not 0 <= strength <= MAX_STRENGTH:
        raise InputError(f"strength must be from 0 to {MAX_STRENGTH:g}, not {strength}")
    added, removed = _named(add, known), _named(remove, known)
    if both := added & removed:
        raise InputError(f"cannot both add and remove {', '.join(sorted(both))}")
    return [strength * ((name in added) - (name in removed)) for name in known]


def _named(given: str | Iterable[str], known: Sequence[str]) -> set[str]:
    listed = given if isinstance(given, str) else ",".join(given)
    return {_known(name.strip(), known) for name in listed.split(",") if name.strip()}
