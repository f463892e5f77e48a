"""Labels photos with the 468 3D points of MediaPipe's face mesh, the shape network's teacher.

MediaPipe 0.10.21 pins NumPy 1 and protobuf 4, so this script imports nothing from tf_pose3d and
runs in an environment of its own: `make .venv-teacher`.

The output is an .npz file with `names`, each photo's path relative to the source folder, and
`points`, float32 [photos, 468, 3] in pixels: x right, y down, z toward the viewer. The teacher
sees a photo's mirror image as a slightly different face, so `mirrored` holds its points for that,
in the mirror image's pixels.
"""

import argparse
import functools
import multiprocessing
import sys
from pathlib import Path
from typing import Any

import cv2
import mediapipe
import numpy as np
from tqdm import tqdm

POINTS = 468  # The ten iris points that follow them move with the gaze, not the face.
MARGIN = 0.3  # The teacher's detector misses faces that fill the frame.


@functools.cache
def _teacher() -> Any:
    return mediapipe.solutions.face_mesh.FaceMesh(
        static_image_mode=True, refine_landmarks=True, min_detection_confidence=0.3
    )


def _points(photo: np.ndarray) -> np.ndarray | None:
    for pad in (0, round(MARGIN * max(photo.shape))):
        padded = cv2.copyMakeBorder(photo, pad, pad, pad, pad, cv2.BORDER_REPLICATE)
        if faces := _teacher().process(padded).multi_face_landmarks:
            height, width = padded.shape[:2]
            points = np.array([(p.x, p.y, p.z) for p in faces[0].landmark[:POINTS]])
            return (points * (width, height, -width) - (pad, pad, 0)).astype(np.float32)
    return None


def label(path: Path) -> np.ndarray | None:
    """Returns the [2, 468, 3] points of the main face in a photo and in its mirror image."""
    photo = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
    if photo is None:
        return None
    plain, mirrored = _points(photo), _points(cv2.flip(photo, 1))
    return None if plain is None or mirrored is None else np.stack([plain, mirrored])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, required=True, help="a folder of photos")
    parser.add_argument("--out", type=Path, required=True, help="the .npz file to write")
    args = parser.parse_args()
    paths = sorted(p for p in args.source.rglob("*") if p.suffix.lower() in (".jpg", ".png"))
    with multiprocessing.Pool() as pool:
        shapes = list(tqdm(pool.imap(label, paths, chunksize=32), total=len(paths)))
    found = {
        path.relative_to(args.source).as_posix(): shape
        for path, shape in zip(paths, shapes, strict=True)
        if shape is not None
    }
    if not found:
        sys.exit(f"{args.source}: no photo with a face")
    args.out.parent.mkdir(parents=True, exist_ok=True)
    points, mirrored = np.stack(list(found.values()), axis=1)
    np.savez(args.out, names=list(found), points=points, mirrored=mirrored)
    print(f"{args.out}: labelled {len(found)} of {len(paths)} photos")


if __name__ == "__main__":
    main()
