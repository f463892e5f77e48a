"""Labels photos with MediaPipe's selfie segmentation, the matte network's teacher.

Like label_shapes.py, it runs in the teacher's environment. Each photo gets a grey PNG of the same
size and relative name, which is white on the person. With --hands it is white on hands, as
MediaPipe finds them, for the cover network.
"""

import argparse
import functools
import multiprocessing
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import mediapipe
import numpy as np
from tqdm import tqdm

MARGIN = 0.18  # The teacher expects room above and beside a head.


@functools.cache
def _teacher() -> Any:
    return mediapipe.solutions.selfie_segmentation.SelfieSegmentation(model_selection=0)


@functools.cache
def _hand_teacher() -> Any:
    return mediapipe.solutions.hands.Hands(True, 2, 0, min_detection_confidence=0.6)


def person(photo: np.ndarray) -> np.ndarray:
    pad = round(MARGIN * max(photo.shape))
    padded = cv2.copyMakeBorder(photo, pad, 0, pad, pad, cv2.BORDER_REPLICATE)
    return np.round(255 * _teacher().process(padded).segmentation_mask[pad:, pad:-pad])


def hands(photo: np.ndarray) -> np.ndarray:
    """The teacher gives joints, so a hand is drawn as thick bones around a palm."""
    matte = np.zeros(photo.shape[:2], np.uint8)
    for hand in _hand_teacher().process(photo).multi_hand_landmarks or ():
        joints = np.array([(p.x, p.y, p.z) for p in hand.landmark]) * np.take(
            photo.shape, [1, 0, 1]
        )
        width = max(round(0.2 * float(np.linalg.norm(joints[9] - joints[0]))), 1)
        xy = np.round(joints[:, :2]).astype(np.int32)
        cv2.fillConvexPoly(matte, cv2.convexHull(xy[[0, 1, 2, 5, 9, 13, 17]]), (255,))
        for bone in mediapipe.solutions.hands.HAND_CONNECTIONS:
            cv2.polylines(matte, [xy[list(bone)]], False, (255,), width, cv2.LINE_AA)
    return matte


def label(path: Path, source: Path, out: Path, teacher: Callable[[np.ndarray], np.ndarray]) -> None:
    photo = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
    if photo is not None:
        target = out / path.relative_to(source).with_suffix(".png")
        target.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(target), teacher(photo).astype(np.uint8))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, required=True, help="a folder of photos")
    parser.add_argument("--out", type=Path, required=True, help="the folder to write")
    parser.add_argument("--hands", action="store_true", help="label hands, not people")
    args = parser.parse_args()
    paths = sorted(p for p in args.source.rglob("*") if p.suffix.lower() in (".jpg", ".png"))
    work = functools.partial(
        label, source=args.source, out=args.out, teacher=hands if args.hands else person
    )
    with multiprocessing.Pool() as pool:
        list(tqdm(pool.imap(work, paths, chunksize=32), total=len(paths)))


if __name__ == "__main__":
    main()
