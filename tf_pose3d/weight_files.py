"""A network's file, without TensorFlow.

A network is one `NAME.npz`. Its `header` is JSON with the format version, the UV layout's name and
the builder's options; `arr_0`, `arr_1` and so on are its weights in Keras's order, as float16. A
generator's header may also describe its attributes.
"""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tf_pose3d import files


def write(path: Path, header: dict[str, Any], weights: Iterable[np.ndarray]) -> None:
    halves = [np.asarray(weight, np.float16) for weight in weights]
    with files.atomic(path) as partial:
        np.savez_compressed(partial, *halves, header=json.dumps(header))


def header(arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    return dict(json.loads(str(arrays["header"])))


def weights(arrays: Mapping[str, np.ndarray]) -> list[np.ndarray]:
    return [arrays[f"arr_{i}"].astype(np.float32) for i in range(len(arrays) - 1)]
