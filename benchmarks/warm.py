"""Warm calls of the Python interface, detection included."""

import functools
import itertools
from typing import Any

import mtcnn
import numpy as np
import tensorflow as tf

import tf_pose3d
from benchmarks.timing import portrait, row, warm
from tf_pose3d.editing.detection import Detector
from tf_pose3d.editing.finding import PHOTO, SMALLEST_FACE
from tf_pose3d.editor import Editor
from tf_pose3d.networks import paper_generators

_MORE: dict[str, dict[str, Any]] = {
    "Turn": {"yaw": 30},
    "Turn by CAPG-GAN": {"yaw": 30, "method": "capg"},
    "All six attributes": {"add": "sunglasses,lipstick,stubble,smile,bangs", "remove": "glasses"},
}


def edits(editor: Editor) -> None:
    small, edit = portrait(256, 256), functools.partial(editor.edit, add="sunglasses")
    ours = warm(lambda: edit(small), 31)
    generator = paper_generators.cyclegan(64, 256)
    inputs = {name: tf.zeros([1, *given.shape[1:]]) for name, given in generator.input.items()}
    paper = warm(functools.partial(tf.function(generator), inputs), 7).seconds
    row("Edit, 256 px", ours, "One pass of the paper's generator", paper)

    sizes = itertools.product(range(480, 520, 7), range(470, 530, 11))
    others, same = iter([portrait(*size) for size in sizes]), portrait(498, 498)
    repeated = warm(lambda: edit(same), 31).seconds
    row("Edit, each of another size", warm(lambda: edit(next(others)), 31), "One size", repeated)
    ten = np.tile(small, (2, 5, 1))
    row("Edit, ten faces", warm(lambda: edit(ten), 5), "Ten photos of one", 10 * ours.seconds)

    for side, repeats in ((256, 9), (1350, 3)):
        photo = portrait(side, side)
        calls: dict[str, Any] = {
            name: functools.partial(editor.edit, **asked) for name, asked in _MORE.items()
        }
        calls |= {"Edit": edit} if side > 256 else {}
        for name, call in {**calls, "Inspect": editor.faces, "Mesh": editor.meshes}.items():
            row(f"{name}, {side} px", warm(functools.partial(call, photo), repeats))


def detection() -> None:
    detector, package = Detector(), mtcnn.MTCNN()
    ours = tf.function(lambda x: detector(tf.cast(x, "float32"), SMALLEST_FACE), [PHOTO])
    theirs = functools.partial(package.detect_faces, min_face_size=SMALLEST_FACE)
    for name, photo in (("256 px", portrait(256, 256)), ("720p", portrait(1280, 720))):
        boxes = ours(photo).numpy()
        for face in theirs(photo):
            middle = np.add(face["box"][:2], np.divide(face["box"][2:], 2))
            if not ((boxes[:, :2] < middle) & (middle < boxes[:, 2:4])).all(axis=1).any():
                raise AssertionError(f"the mtcnn package found a face that we did not: {face}")
        costs = [warm(functools.partial(call, photo), 7) for call in (ours, theirs)]
        row(f"Detection, {name}", costs[0], "The mtcnn package", costs[1].seconds)


if __name__ == "__main__":
    edits(tf_pose3d.load())
    detection()
