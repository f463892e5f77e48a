"""Celebrities in Frontal-Profile (Sengupta et al., 2016), with its makers' 30 marks a profile."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tf_pose3d.geometry import shape_model
from tf_pose3d.geometry.layout import Layout

PEOPLE = {"test": range(1, 51), "train": range(51, 221), "validation": range(221, 251)}

# For a face that looks to the right: (mark, shape point, tolerance in eye distances). The jaw's
# marks are only spaced evenly, so they are held loosely.
_MATCHES = np.array([
    (0, 127, 0.06), (1, 234, 0.06), (2, 132, 0.07), (3, 58, 0.07), (4, 172, 0.07), (5, 136, 0.07),
    (6, 149, 0.07), (7, 148, 0.06), (8, 152, 0.02), (8, 175, 0.025), (9, 70, 0.05),
    (10, 105, 0.04), (11, 107, 0.04), (12, 33, 0.015), (13, 160, 0.025), (14, 158, 0.025),
    (16, 144, 0.025), (17, 153, 0.03), (18, 168, 0.015), (19, 197, 0.02), (20, 5, 0.03),
    (21, 4, 0.015), (22, 2, 0.015), (24, 98, 0.04), (25, 61, 0.015), (26, 0, 0.012),
    (27, 13, 0.02), (28, 17, 0.015), (29, 14, 0.02),
])  # fmt: skip
_EAR, _NOSE_TIP = 0, 21


def profiles(root: Path, split: str) -> Iterator[tuple[Path, np.ndarray]]:
    """Yields the path and the [30, 2] marks of each profile photo in a split."""
    for person in PEOPLE[split]:
        for photo in sorted(root.glob(f"Data/Images/{person:03d}/profile/*.jpg")):
            marks = root / f"Data/Fiducials/{person:03d}/profile/{photo.stem}.txt"
            yield photo, np.loadtxt(marks, delimiter=",")


def looks_right(marks: np.ndarray) -> bool:
    return bool(marks[_NOSE_TIP, 0] > marks[_EAR, 0])


def shape_of(marks: np.ndarray, layout: Layout) -> np.ndarray:
    """Returns the [468, 3] shape that best explains a profile's marks."""
    which, points = _MATCHES[:, :2].astype(int).T
    points, yaw = (points, 80) if looks_right(marks) else (layout.mirror[points], -80)
    return shape_model.fit_to_marks(layout, points, marks[which], _MATCHES[:, 2], yaw)
