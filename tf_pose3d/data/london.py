"""The Face Research Lab London Set (DeBruine and Jones, 2017): five views of each person."""

from pathlib import PurePath

_FIRST_FOR_VALIDATION, _FIRST_FOR_TESTING = 85, 100


def person(name: str | PurePath) -> int:
    """Returns the number that a file's name starts with, as in `neutral_front/001_03.jpg`."""
    return int(PurePath(name).name[:3])


def split(name: str | PurePath) -> str:
    later = (person(name) >= _FIRST_FOR_VALIDATION) + (person(name) >= _FIRST_FOR_TESTING)
    return ("train", "validation", "test")[later]


def smiling(name: str) -> bool:
    return sitting(name)[1] == "smiling"


def sitting(name: str) -> tuple[int, str]:
    """Returns what the five photos of one person with one expression share."""
    return person(name), PurePath(name).parent.name.partition("_")[0]
