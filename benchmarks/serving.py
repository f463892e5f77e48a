"""The SavedModel and the web page's handler, beside the Python interface."""

import functools
import importlib.util
import itertools
import tempfile
from pathlib import Path

import tensorflow as tf

import tf_pose3d
from benchmarks.timing import portrait, row, warm
from tf_pose3d import export, photos


def main(folder: Path) -> None:
    editor, code = tf_pose3d.load(), [1.0, 0, 0, 0, 0, 0]
    export.write(editor.weights, folder / "model")
    served = tf.saved_model.load(folder / "model")
    for side, repeats in ((256, 15), (1350, 5)):
        photo = portrait(side, side)
        python = warm(functools.partial(editor.edit, photo, add="sunglasses"), repeats).seconds
        given = {"image": photo, "attributes": code, "pose": [float("nan")] * 3}
        call = functools.partial(
            served.signatures["edit"], **{name: tf.constant(x) for name, x in given.items()}
        )
        row(f"SavedModel, {side} px", warm(call, repeats), "Python", python)
        if importlib.util.find_spec("gradio"):
            from tf_pose3d.demo import Studio  # noqa: PLC0415

            photos.write(upload := folder / f"{side}.png", photos.Photo(photo))
            show = functools.partial(Studio(editor, folder).show, str(upload), -1, "photo")
            moves = (show(seed, *code, 0, 0, 0) for seed in itertools.count())
            moved = warm(moves.__next__, repeats)
            row(f"Web page, a slider's move with its mesh, {side} px", moved, "Python", python)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
