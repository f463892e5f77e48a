"""Times warm edits through the Python interface, detection included, and reports peak memory."""

import functools
import resource
import statistics
import timeit
from typing import Any

import cv2
from skimage import data

import tf_pose3d

EDITS: dict[str, dict[str, Any]] = {
    "one attribute": {"add": "sunglasses"},
    "one attribute, turned": {"add": "sunglasses", "yaw": 30},
    "all six": {"add": "sunglasses,glasses,lipstick,stubble,bangs", "remove": "smile"},
}


def main() -> None:
    editor, portrait = tf_pose3d.load(), data.astronaut()[:256, 96:352]
    print("| Photo | Edit | Median of 15 | Peak memory so far |\n|---|---|---|---|")
    for side in (256, 1350):
        photo = cv2.resize(portrait, (side, side))
        for name, edit in EDITS.items():
            call = functools.partial(editor.edit, photo, **edit)
            seconds = statistics.median(timeit.repeat(call, number=1, repeat=17)[2:])
            mebibytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(f"| {side} px | {name} | {seconds * 1000:.0f} ms | {mebibytes:.0f} MiB |")


if __name__ == "__main__":
    main()
