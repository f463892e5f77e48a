"""Errors that a user can put right."""

import importlib.util


class InputError(ValueError):
    """A file or value cannot be used. The message is one line that names the cause."""


class NoFaceError(InputError):
    """The photo holds no face, or not the one asked for."""


def require(module: str, extra: str) -> None:
    """Raises InputError, saying what to install, if an extra's module is missing."""
    if importlib.util.find_spec(module) is None:
        raise InputError(f"this needs the {module} package: pip install 'tf-pose3d[{extra}]'")
