"""Weight files: those that ship, and those of a user's runs that take their place.

A network is one `NAME.npz`. Its `header` is JSON with the format version, the UV layout's name and
the builder's options; `arr_0`, `arr_1` and so on are its weights in Keras's order, as float16.
"""

import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np

from tf_pose3d import files
from tf_pose3d.errors import InputError
from tf_pose3d.geometry.layout import Layout

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "weights"
LAYOUT = "layout"


def save(folder: Path, name: str, network: keras.Model, layout: Layout, options: Any) -> None:
    """Writes a network, with the options that build it again."""
    header = {"format_version": FORMAT_VERSION, "layout": layout.name, "options": options}
    weights = [weight.astype(np.float16) for weight in network.get_weights()]
    with files.atomic(folder / f"{name}.npz") as path:
        np.savez_compressed(path, *weights, header=json.dumps(header))


class Store:
    """Finds each network in `folder` if it is there, and among the shipped weights otherwise."""

    def __init__(self, folder: str | Path | None = None) -> None:
        self.folders = [SHIPPED]
        if folder is not None:
            if not any(Path(folder).glob("*.npz")):
                raise InputError(f"{folder}: not a folder with weights (.npz files) in it")
            self.folders.insert(0, Path(folder))
        self.layout = Layout.load(self.path(LAYOUT))

    def path(self, name: str) -> Path:
        for folder in self.folders:
            if (path := folder / f"{name}.npz").is_file():
                return path
        raise InputError(f"no {name}.npz in {' or '.join(map(str, self.folders))}")

    def load(self, name: str, build: Callable[..., keras.Model]) -> keras.Model:
        """Returns `build(**options)` with the stored options and weights."""
        path = self.path(name)
        try:
            with np.load(path) as arrays:
                header = json.loads(str(arrays["header"]))
                weights = [arrays[f"arr_{i}"] for i in range(len(arrays) - 1)]
        except (zipfile.BadZipFile, ValueError, KeyError, EOFError) as error:
            raise InputError(f"{path}: not a weight file ({error})") from error
        if header["format_version"] != FORMAT_VERSION:
            raise InputError(f"{path}: format {header['format_version']} needs a newer tf-pose3d")
        if header["layout"] != self.layout.name:
            raise InputError(f"{path}: for UV layout {header['layout']}, not {self.layout.name}")
        network = build(**header["options"])
        try:
            network.set_weights([weight.astype(np.float32) for weight in weights])
        except ValueError as error:
            raise InputError(f"{path}: its weights do not fit this {network.name}") from error
        return network
