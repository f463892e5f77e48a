"""BU-4DFE (Yin et al., 2008): each frame is a VRML scan, its texture and 83 marks."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from trimesh.triangles import points_to_barycentric

from tf_pose3d.errors import InputError
from tf_pose3d.geometry import alignment, landmarks
from tf_pose3d.geometry.layout import Layout

_TO_OURS = np.array([1, -1, 1])  # VRML's y is up.
_IBUG = np.array(landmarks.IBUG_68)
# Runs of marks and our points for the same part: the eyes, the brows, the lips and the chin. Only
# their middles are matched, so the order within a part does not matter.
_PARTS = (
    (slice(0, 8), _IBUG[36:42]),
    (slice(8, 16), _IBUG[42:48]),
    (slice(16, 26), _IBUG[17:22]),
    (slice(26, 36), _IBUG[22:27]),
    (slice(48, 60), _IBUG[48:60]),
    (slice(74, 77), _IBUG[7:10]),
)
_LISTS = {
    "vertices": r"\bCoordinate\s*{\s*point",
    "uv": r"\bTextureCoordinate\s*{\s*point",
    "triangles": r"\bcoordIndex",
    "uv_triangles": r"\btexCoordIndex",
}


class Scan(NamedTuple):
    vertices: np.ndarray  # [V, 3], in our axes
    corners: np.ndarray  # [T, 3, 3]
    uv: np.ndarray  # [T, 3, 2], from the texture's top left corner
    marks: np.ndarray  # [83, 3]


def read(path: Path) -> Scan:
    """Reads a .wrl file, and the .bnd beside it."""
    try:
        text, lists = re.sub("#.*", "", path.read_text("latin-1")), {}
        for name, start in _LISTS.items():
            if found := re.search(start + r"\s*\[([^\]]*)\]", text):
                lists[name] = np.array(found[1].replace(",", " ").split(), float)
        triangles, uv_triangles = (
            np.extract(indices >= 0, indices).astype(int).reshape(-1, 3)
            for indices in (lists["triangles"], lists.get("uv_triangles", lists["triangles"]))
        )
        vertices = lists["vertices"].reshape(-1, 3) * _TO_OURS
        uv = lists["uv"].reshape(-1, 2)[uv_triangles] * (1, -1) + (0, 1)
        marks = np.loadtxt(path.with_suffix(".bnd")).reshape(83, 4)[:, 1:] * _TO_OURS
        return Scan(vertices, vertices[triangles], uv, marks)
    except (OSError, ValueError, KeyError, IndexError) as error:
        raise InputError(f"not a textured VRML scan with 83 marks ({error!r})") from error


def shape_of(scan: Scan, layout: Layout) -> np.ndarray:
    middles = np.array([scan.marks[marks].mean(axis=0) for marks, _ in _PARTS])
    for pair in (middles[0:2], middles[2:4]):
        pair[:] = pair[np.argsort(pair[:, 0])]  # A scan faces the viewer: the left one first.
    mix = np.array([np.eye(landmarks.POINTS)[points].mean(axis=0) for _, points in _PARTS])
    return alignment.fit_to_surface(layout, mix, middles, scan.vertices)


def look_up(scan: Scan, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the texture coordinates under [N, 3] places, and how far the scan is from each."""
    distances, nearest = KDTree(scan.corners.mean(axis=1)).query(places)
    with np.errstate(all="ignore"):  # A triangle without area has no coordinates.
        weights = points_to_barycentric(scan.corners[nearest], places)
    weights = np.clip(np.nan_to_num(weights, nan=1 / 3), -0.5, 1.5)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-6)
    return np.einsum("nk,nkc->nc", weights, scan.uv[nearest]), distances
