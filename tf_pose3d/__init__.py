"""Edits faces in 3D: attributes added or removed, at any head pose."""

from pathlib import Path
from typing import TYPE_CHECKING

from tf_pose3d.attributes import NAMES as ATTRIBUTES
from tf_pose3d.errors import InputError, NoFaceError

if TYPE_CHECKING:
    from tf_pose3d.editor import Editor

__all__ = ["ATTRIBUTES", "InputError", "NoFaceError", "load"]


def load(folder: str | Path | None = None) -> "Editor":
    """Returns an editor with the shipped weights, or with those in `folder` in their place."""
    from tf_pose3d.editor import Editor  # noqa: PLC0415 (TensorFlow takes seconds to import.)

    return Editor(folder)
