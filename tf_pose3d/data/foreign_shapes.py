"""Reads 300W-LP's landmarks (Zhu et al., 2016) and PRNet's position maps as our 468 points."""

from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from tf_pose3d.errors import InputError
from tf_pose3d.geometry import alignment, landmarks, shape_model
from tf_pose3d.geometry.layout import Layout

PRNET_INDICES = ("uv_kpt_ind.txt", "face_ind.txt")
_IBUG = np.array(landmarks.IBUG_68)
_JAW = 17  # iBUG's first marks, which in 2D follow the silhouette instead of the bone
# To our pixels, in which the first one's centre is at 0.5: it is at 1 in 300W, and at 0 in PRNet.
_FROM_300W, _FROM_PRNET = -0.5, 0.5


def from_300w_lp(path: Path, layout: Layout) -> np.ndarray:
    """Fits the 2D marks of a .mat file. Its dense shape would need the licensed Basel model."""
    try:
        fields = loadmat(str(path))
        marks, yaw = fields["pt2d"].T.reshape(68, 2), -np.degrees(fields["Pose_Para"][0, 1])
    except (OSError, ValueError, KeyError, MatReadError) as error:
        raise InputError(f"{path.name}: not 300W-LP's pt2d and Pose_Para ({error})") from error
    tolerances = np.full(68, 0.015)
    tolerances[:_JAW] = 0.04 + 0.3 * np.maximum(
        np.linspace(-1, 1, _JAW) * np.sin(np.radians(yaw)), 0
    )
    return shape_model.fit_to_marks(layout, _IBUG, marks + _FROM_300W, tolerances, yaw, 0.5)


def prnet_indices(root: Path) -> tuple[np.ndarray, np.ndarray]:
    """Returns which texels of a flattened position map are the 68 landmarks, and the face."""
    try:
        (columns, rows), face = (np.loadtxt(root / name).astype(int) for name in PRNET_INDICES)
    except (OSError, ValueError) as error:
        names = " and ".join(PRNET_INDICES)
        raise InputError(f"{root}: needs PRNet's {names} ({error})") from error
    return rows * 256 + columns, face


def from_prnet(path: Path, indices: tuple[np.ndarray, np.ndarray], layout: Layout) -> np.ndarray:
    """Fits a [256, 256, 3] position map in PRNet's own UV layout."""
    try:
        position = np.load(path)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{path.name}: cannot be read ({error})") from error
    if position.shape != (256, 256, 3) or not np.isfinite(position).all():
        raise InputError(f"{path.name}: not a finite [256, 256, 3] position map")
    marks, surface = (position.reshape(-1, 3)[each] + _FROM_PRNET for each in indices)
    return alignment.fit_to_surface(layout, np.eye(landmarks.POINTS)[_IBUG], marks, surface)
