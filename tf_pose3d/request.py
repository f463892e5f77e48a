"""What a user asks of an edit, checked before any network is loaded."""

import dataclasses
import math
from collections.abc import Iterable, Sequence

from tf_pose3d import attributes
from tf_pose3d.errors import InputError

BACKGROUNDS = ("photo", "black", "transparent")
ANGLE_LIMITS = {"yaw": 90, "pitch": 90, "roll": 180}


@dataclasses.dataclass(frozen=True)
class Request:
    code: list[float]  # for each attribute: its strength to add it, minus that to remove it
    angles: list[float]  # yaw, pitch and roll; NaN leaves one as it is
    face: int | None  # None for all
    background: str
    seed: int


def make(
    add: str | Iterable[str] = (),
    remove: str | Iterable[str] = (),
    strength: float = 1.0,
    yaw: float | None = None,
    pitch: float | None = None,
    roll: float | None = None,
    face: str | int = "all",
    background: str = "photo",
    seed: int = 0,
    known: Sequence[str] = attributes.NAMES,
) -> Request:
    """Returns the request, or raises InputError for the first value that is out of range."""
    angles = yaw, pitch, roll
    for (name, limit), angle in zip(ANGLE_LIMITS.items(), angles, strict=True):
        if angle is not None and not abs(angle) <= limit:
            raise InputError(f"{name} must be from -{limit} to {limit} degrees, not {angle}")
    if background not in BACKGROUNDS:
        raise InputError(f"background must be one of {', '.join(BACKGROUNDS)}, not {background!r}")
    if face not in ("all", "largest") and not str(face).isdecimal():
        raise InputError(f"face must be all, largest or a number from 0, not {face!r}")
    if not 0 <= seed < 2**31:
        raise InputError(f"seed must be from 0 to {2**31 - 1}, not {seed}")
    return Request(
        attributes.code(add, remove, float(strength), known),
        [math.nan if angle is None else float(angle) for angle in angles],
        None if face == "all" else 0 if face == "largest" else int(face),
        background,
        seed,
    )
