"""Labels photos with MediaPipe's selfie segmentation, the matte network's teacher.

Like label_shapes.py, it runs in the teacher's environment. Each photo gets a grey PNG of the same
size and relative name, which is white on the person.
"""

import argparse
import functools
import multiprocessing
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


def label(path: Path, source: Path, out: Path) -> None:
    photo = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
    if photo is not None:
        pad = round(MARGIN * max(photo.shape))
        padded = cv2.copyMakeBorder(photo, pad, 0, pad, pad, cv2.BORDER_REPLICATE)
        matte = _teacher().process(padded).segmentation_mask[pad:, pad:-pad]
        target = out / path.relative_to(source).with_suffix(".png")
        target.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(target), np.round(matte * 255).astype(np.uint8))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, required=True, help="a folder of photos")
    parser.add_argument("--out", type=Path, required=True, help="the folder to write")
    args = parser.parse_args()
    paths = sorted(p for p in args.source.rglob("*") if p.suffix.lower() in (".jpg", ".png"))
    work = functools.partial(label, source=args.source, out=args.out)
    with multiprocessing.Pool() as pool:
        list(tqdm(pool.imap(work, paths, chunksize=32), total=len(paths)))


if __name__ == "__main__":
    main()
