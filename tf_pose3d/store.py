"""Weight files: those that ship, and those of a user's runs that take their place."""

import contextlib
import dataclasses
import functools
import hashlib
import os
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np

from tf_pose3d import attributes, weight_files
from tf_pose3d.attributes import Attribute
from tf_pose3d.errors import InputError
from tf_pose3d.geometry.layout import Layout

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "weights"
LAYOUT = "layout"
# These see photos, and give no points.
_FOR_ANY_LAYOUT = ("capg", "cover", "embedder", "judge", "retoucher")


def save(
    folder: Path, name: str, network: keras.Model, layout: Layout, options: Any, **about: Any
) -> None:
    """Writes a network, with the options that build it again."""
    header = {"format_version": FORMAT_VERSION, "layout": layout.name, "options": options, **about}
    weight_files.write(folder / f"{name}.npz", header, network.get_weights())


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

    @functools.cached_property
    def digest(self) -> str:
        """A fingerprint of every weight file."""
        digest = hashlib.sha256()
        for path in (path for folder in self.folders for path in sorted(folder.glob("*.npz"))):
            digest.update(os.fsencode(path.name) + path.read_bytes())
        return digest.hexdigest()

    def has(self, name: str) -> bool:
        return any((folder / f"{name}.npz").is_file() for folder in self.folders)

    @contextlib.contextmanager
    def _open(self, name: str) -> Iterator[Any]:
        path = self.path(name)
        try:
            with np.load(path) as arrays:
                yield arrays
        except (zipfile.BadZipFile, ValueError, KeyError, EOFError) as error:
            raise InputError(f"{path}: not a weight file ({error})") from error

    def header(self, name: str) -> dict[str, Any]:
        with self._open(name) as arrays:
            path, header = self.path(name), weight_files.header(arrays)
        if header["format_version"] != FORMAT_VERSION:
            raise InputError(f"{path}: format {header['format_version']} needs a newer tf-pose3d")
        if header["layout"] != self.layout.name and name not in _FOR_ANY_LAYOUT:
            raise InputError(f"{path}: for UV layout {header['layout']}, not {self.layout.name}")
        return header

    def load(self, name: str, build: Callable[..., keras.Model]) -> keras.Model:
        """Returns `build(**options)` with the stored options and weights."""
        network = build(**self.header(name)["options"])
        with self._open(name) as arrays:
            weights = weight_files.weights(arrays)
        try:
            network.set_weights(weights)
        except ValueError as error:
            cause = f"its weights do not fit this {network.name}"
            raise InputError(f"{self.path(name)}: {cause}") from error
        return network

    @functools.cached_property
    def attributes(self) -> tuple[str, ...]:
        return attributes.names(self.folders[0])

    def attribute(self, name: str) -> Attribute:
        """Returns an attribute as its generator's file describes it."""
        fields = self.header(f"{name}.add").get("attribute", {})
        if name in attributes.NAMES:
            return dataclasses.replace(attributes.find(name), **fields)
        if fields.get("name") != name:
            raise InputError(f"{self.path(f'{name}.add')}: was not trained for {name}")
        return Attribute(**fields)
