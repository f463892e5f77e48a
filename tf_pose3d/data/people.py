"""Who is in each photo of a data set, and which photos are views of one moment."""

import re
from collections.abc import Callable
from pathlib import PurePath
from typing import NamedTuple

from tf_pose3d.data import london

_MULTI_PIE = re.compile(r"(\d{3})_(\d\d)_(\d\d)_(\d{3})_(\d\d)")
_RAISED_CAMERAS = ("081", "191")
_FIRST_FOR_TESTING = 201  # Multi-PIE's Setting 2 trains on the first 200 people.


class View(NamedTuple):
    split: str
    person: str
    sitting: str  # Any two photos of one sitting are a pair for CAPG-GAN.


def _folder(name: PurePath) -> View | None:
    """Each top folder is a person, and the photos side by side in a folder are a sitting."""
    return View("train", name.parts[0], name.parent.as_posix()) if name.parent.name else None


def _london(name: PurePath) -> View | None:
    if not name.name[:3].isdecimal():
        return None
    person, expression = london.sitting(str(name))
    return View(london.split(name), str(person), f"{person} {expression}")


def _multi_pie(name: PurePath) -> View | None:
    """Names are subject_session_recording_camera_illumination; a sitting's differ in the camera."""
    if not (match := _MULTI_PIE.fullmatch(name.stem)) or match[4] in _RAISED_CAMERAS:
        return None
    split = "train" if int(match[1]) < _FIRST_FOR_TESTING else "test"
    return View(split, match[1], " ".join(match.group(1, 2, 3, 5)))


# For each layout, from a photo's path under the root to its view, or None to leave it out.
LAYOUTS: dict[str, Callable[[PurePath], View | None]] = {
    "folder": _folder,
    "london": _london,
    "multi_pie": _multi_pie,
}
