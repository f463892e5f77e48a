"""Builds the reference face and a linear shape model from example shapes, and fits it to points."""

import numpy as np
from scipy.optimize import least_squares, linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from tf_pose3d.geometry import landmarks, pose
from tf_pose3d.geometry.expression import mouth_gap
from tf_pose3d.geometry.layout import FLIP_X, Layout

_MIDDLE_BEHIND_TEMPLES = 0.29  # in eye distances


def build_layout(shapes: np.ndarray, components: int = 80) -> Layout:
    """Returns the layout of [N, 468, 3] shapes from mostly frontal photos."""
    centred = shapes - shapes.mean(axis=1, keepdims=True)
    mean = (centred / np.linalg.norm(centred, axis=(1, 2), keepdims=True)).mean(axis=0)
    poses = pose.fit(shapes, mean)
    frontal = np.abs(pose.to_angles(poses.rotation)[:, :2]).max(axis=1) < 25
    aligned = poses.undo(shapes).numpy()[frontal]
    mean = aligned.mean(axis=0)
    mirror = linear_sum_assignment(cdist(mean, mean * FLIP_X, "sqeuclidean"))[1]
    aligned = np.concatenate([aligned, aligned[:, mirror] * FLIP_X])

    mean = aligned.mean(axis=0)
    left, right = landmarks.OUTER_EYE_CORNERS
    unit = mean[right, 0] - mean[left, 0]
    height = mean[[landmarks.FOREHEAD, landmarks.CHIN], 1].mean()
    depth = mean[landmarks.TEMPLES[0], 2] - _MIDDLE_BEHIND_TEMPLES * unit
    aligned = (aligned - np.array([0, height, depth], np.float32)) / unit

    # An open reference mouth leaves rows of texels for the teeth.
    gaps = mouth_gap(aligned)
    reference = aligned[gaps > np.quantile(gaps, 0.8)].mean(axis=0)
    reference = (reference + reference[mirror] * FLIP_X) / 2
    variances, vectors = np.linalg.eigh(np.cov(aligned.reshape(len(aligned), -1).T))
    basis = (vectors[:, -components:] * np.sqrt(variances[-components:])).T[::-1]
    basis = basis.reshape(components, -1, 3).astype(np.float32)
    return Layout(reference, mirror, aligned.mean(axis=0), basis)


def fit_to_marks(
    layout: Layout,
    indices: np.ndarray,
    marks: np.ndarray,
    tolerances: np.ndarray,
    yaw: float,
    turn_tolerance: float = 0.06,
) -> np.ndarray:
    """Returns the likeliest [468, 3] shape near `yaw` whose `indices` project onto [N, 2] marks.

    `tolerances`, [N], say how far from its point each mark may be expected, in eye distances.
    Marks near the midline say little about the two turns out of the picture's plane, so those are
    held to `turn_tolerance`, in radians.
    """
    count = 30
    mean, basis = layout.mean[indices], layout.basis[:count, indices]
    start = Rotation.from_euler("y", yaw, degrees=True)
    centre = marks.mean(axis=0)
    size = np.sqrt(marks.var(axis=0).sum() / start.apply(mean)[:, :2].var(axis=0).sum())

    def place(values: np.ndarray, mean: np.ndarray, basis: np.ndarray) -> np.ndarray:
        shape = mean + np.tensordot(values[6:], basis, 1)
        turned = (Rotation.from_rotvec(values[:3]) * start).apply(shape)
        return turned * np.exp(values[3]) + (*values[4:6], 0)

    def residuals(values: np.ndarray) -> np.ndarray:
        errors = place(values, mean, basis)[:, :2] - (marks - centre) / size
        return np.concatenate([*errors.T / tolerances, values[:2] / turn_tolerance, values[6:]])

    values = least_squares(residuals, np.zeros(6 + count), method="lm").x
    shape = place(values, layout.mean, layout.basis[:count])
    return (shape * size + (*centre, 0)).astype(np.float32)
