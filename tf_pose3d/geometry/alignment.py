"""Fits our shape to a foreign 3D face: by landmarks, then by ICP (Appendix A)."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from tf_pose3d.geometry.layout import Layout

_ROUNDS = 12
_NEIGHBOURS = 10
# In eye distances: how far a mark and the surface may be expected from the fit, and how far from a
# point the surface is still taken to be its own.
_MARK_TOLERANCE, _SURFACE_TOLERANCE, _REACH = 0.02, 0.01, 0.06


def _nearest(tree: KDTree, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the surface's normal near each point, and how far along it the surface lies.

    Both are 0 where there is none, as past a scan's rim or inside an open mouth.
    """
    distances, indices = tree.query(points, _NEIGHBOURS)
    near = tree.data[indices]
    normals = np.linalg.svd(near - near.mean(axis=1, keepdims=True), full_matrices=False)[2][:, 2]
    normals *= distances[:, :1] < _REACH
    return normals, np.sum((near[:, :3].mean(axis=1) - points) * normals, axis=-1)


def fit_to_surface(
    layout: Layout, mix: np.ndarray, marks: np.ndarray, surface: np.ndarray
) -> np.ndarray:
    """Returns the [468, 3] shape that lies on a surface, given as a cloud of [N, 3] points.

    `mix`, [M, 468], says which mean of shape points each of the [M, 3] marks is. The cloud's axes
    must be handed like ours: x right, y down and z toward the viewer, or any rotation of that.
    """
    own = mix @ layout.mean
    own_middle, middle = own.mean(axis=0), marks.mean(axis=0)
    turn = Rotation.align_vectors(marks - middle, own - own_middle)[0]
    scale = np.linalg.norm(marks - middle) / np.linalg.norm(own - own_middle)
    marks, surface = (turn.inv().apply(x - middle) / scale + own_middle for x in (marks, surface))

    # What is left of the pose is small, so it joins the shape's components, with a loose prior.
    moves = [*np.cross(np.eye(3)[:, None], layout.mean), layout.mean]
    moves += list(np.eye(3)[:, None] + 0 * layout.mean)
    basis, tree = np.concatenate([layout.basis, 0.2 * np.array(moves)]), KDTree(surface)
    rows = [np.eye(len(basis)), (mix @ basis).reshape(len(basis), -1).T / _MARK_TOLERANCE]
    wanted = [np.zeros(len(basis)), (marks - own).ravel() / _MARK_TOLERANCE]
    on_surface, gaps = np.zeros((0, len(basis))), np.zeros(0)
    for _ in range(_ROUNDS):
        matrix, target = np.concatenate([*rows, on_surface]), np.concatenate([*wanted, gaps])
        offsets = np.tensordot(np.linalg.solve(matrix.T @ matrix, matrix.T @ target), basis, 1)
        normals, distances = _nearest(tree, layout.mean + offsets)
        on_surface = np.einsum("kpc,pc->pk", basis, normals) / _SURFACE_TOLERANCE
        gaps = (distances + np.sum(offsets * normals, axis=-1)) / _SURFACE_TOLERANCE
    shape = layout.mean + offsets + normals * distances[:, None]
    return (turn.apply(shape - own_middle) * scale + middle).astype(np.float32)
