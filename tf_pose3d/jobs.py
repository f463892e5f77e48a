"""From the paths that a user names to the photos in them, and to the outputs that those get."""

import itertools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from tf_pose3d import photos
from tf_pose3d.errors import InputError


class Source(NamedTuple):
    path: Path
    name: Path  # relative to the folder it was found in; an output keeps it
    problem: str | None = None


def sources(
    inputs: Iterable[Path], out: Path | None = None, suffixes: frozenset[str] = photos.SUFFIXES
) -> list[Source]:
    """Lists each photo once. A search leaves out `out`, so that outputs are not edited again."""
    found: dict[Path, Source] = {}
    for given in inputs:
        if given.is_dir():
            paths = photos.search(given, suffixes)
            if out and given.resolve() in out.resolve().parents:
                paths = [path for path in paths if out.resolve() not in path.resolve().parents]
            listed = [Source(path, path.relative_to(given)) for path in paths]
        else:
            listed = [Source(given, Path(given.name))]
        for source in listed or [Source(given, Path("none"), "no photos in this folder")]:
            found.setdefault(source.path.absolute(), source)
    return list(found.values())


def output_names(found: list[Source], suffix_for: Callable[[str], str]) -> list[Path]:
    """Returns a name for each output. Of several that would share one, the later get -2, -3..."""
    wanted = [source.name.with_suffix(suffix_for(source.name.suffix)) for source in found]
    # Some file systems ignore letter case.
    reserved, given, names = {str(name).casefold() for name in wanted}, set(), []
    for first_choice in wanted:
        name = first_choice
        if str(name).casefold() in given:
            numbered = (
                first_choice.with_stem(f"{first_choice.stem}-{n}") for n in itertools.count(2)
            )
            name = next(n for n in numbered if str(n).casefold() not in reserved)
            reserved.add(str(name).casefold())
        given.add(str(name).casefold())
        names.append(name)
    return names


def identity(path: Path) -> tuple[int, int] | None:
    """Returns what is the same for every name of one file, or None if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def check_free(target: Path, inputs: set[tuple[int, int] | None], overwrite: bool) -> None:
    """Raises InputError if writing `target` would replace an input, or anything else unasked."""
    if existing := identity(target):
        if existing in inputs:
            raise InputError(f"its output {target} is an input; choose another --out")
        if not overwrite:
            raise InputError(f"its output {target} exists; --overwrite replaces it")
