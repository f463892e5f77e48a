"""Errors that a user can put right."""


class InputError(ValueError):
    """A file or value cannot be used. The message is one line that names the cause."""


class NoFaceError(InputError):
    """The photo holds no face, or not the one asked for."""
