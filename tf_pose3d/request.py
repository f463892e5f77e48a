"""What a user asks of an edit, checked before any network is loaded."""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tf_pose3d import attributes
from tf_pose3d.errors import InputError

METHODS = ("uv", "capg")
BACKGROUNDS = ("photo", "black", "transparent")
ANGLE_LIMITS = {"yaw": 90, "pitch": 90, "roll": 180}
_SIZES = 32, 1024


@dataclasses.dataclass(frozen=True)
class Request:
    code: list[float]  # for each attribute: its strength to add it, minus that to remove it
    angles: list[float]  # yaw, pitch and roll; NaN leaves one as it is
    face: int | None  # None for all
    background: str
    seed: int
    method: str


class Augmentation(NamedTuple):
    yaws: tuple[float, ...]
    attributes: tuple[str, ...]  # Each is added on its own, beside the plain face.
    size: int
    seed: int
    records: bool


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
    method: str = "uv",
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
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    if method == "capg" and (roll is not None or background != "photo"):
        raise InputError("capg draws an upright crop, so it takes no roll and no background")
    return Request(
        attributes.code(add, remove, float(strength), known),
        [math.nan if angle is None else float(angle) for angle in angles],
        None if face == "all" else 0 if face == "largest" else int(face),
        background,
        seed,
        method,
    )


def augmentation(
    yaws: Sequence[float], names: str, size: int, seed: int, records: bool, known: Sequence[str]
) -> Augmentation:
    """Returns what `augment` is asked for, or raises InputError like `make`."""
    for yaw in yaws:
        make(yaw=yaw, seed=seed)
    if not _SIZES[0] <= size <= _SIZES[1]:
        raise InputError(f"size must be from {_SIZES[0]} to {_SIZES[1]} pixels, not {size}")
    added = itertools.compress(known, attributes.code(names, (), 1.0, known))
    distinct = dict.fromkeys(round(yaw, 2) for yaw in yaws)
    return Augmentation(tuple(distinct), tuple(added), size, seed, records)
