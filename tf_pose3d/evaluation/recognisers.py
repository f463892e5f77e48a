"""Face recognisers that the user supplies, each as a function to a unit vector."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from tf_pose3d.errors import InputError, require
from tf_pose3d.geometry import arcface

Recogniser = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of a photo and its [68, 2] landmarks


def _arcface(path: Path) -> Recogniser:
    require("onnxruntime", extra="evaluate")
    import onnxruntime  # noqa: PLC0415

    session = onnxruntime.InferenceSession(path)

    def embed(rgb: np.ndarray, marks: np.ndarray) -> np.ndarray:
        crop = arcface.crop(rgb, marks).transpose(2, 0, 1)[None] / np.float32(127.5) - 1
        return session.run(None, {session.get_inputs()[0].name: crop})[0][0]

    return embed


def _dlib(path: Path) -> Recogniser:
    require("dlib", extra="evaluate")
    import dlib  # noqa: PLC0415

    model = dlib.face_recognition_model_v1(str(path))

    def embed(rgb: np.ndarray, marks: np.ndarray) -> np.ndarray:
        pixels = np.floor(marks).astype(int)
        box = dlib.rectangle(*pixels.min(axis=0).tolist(), *pixels.max(axis=0).tolist())
        shape = dlib.full_object_detection(box, [dlib.point(*xy) for xy in pixels.tolist()])
        return np.array(model.compute_face_descriptor(np.ascontiguousarray(rgb), shape))

    return embed


def load(path: Path) -> Recogniser:
    """Loads an ArcFace model from an .onnx file, or dlib's ResNet from a .dat file."""
    loaders = {".onnx": _arcface, ".dat": _dlib}
    if path.suffix not in loaders or not path.is_file():
        raise InputError(f"{path}: not an ArcFace .onnx file or a dlib .dat file")
    embed = loaders[path.suffix](path)

    def unit(rgb: np.ndarray, marks: np.ndarray) -> np.ndarray:
        vector = embed(rgb, marks)
        return vector / np.linalg.norm(vector)

    return unit
