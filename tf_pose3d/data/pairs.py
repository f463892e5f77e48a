"""The verification protocols of LFW, CFP and IJB-A, in their makers' layouts."""

import collections
import csv
from pathlib import Path
from typing import NamedTuple


class Shot(NamedTuple):
    path: Path
    middle: tuple[float, float] | None = None  # of the face, if not the photo's
    medium: str = ""  # Frames of one video count as one photo.


class Pair(NamedTuple):
    """Two templates, each of one or more photos."""

    first: tuple[Shot, ...]
    second: tuple[Shot, ...]
    same: bool
    fold: int


def lfw(root: Path) -> list[Pair]:
    """Reads `pairs.txt` (Huang, Ramesh, Berg and Learned-Miller, 2007)."""
    header, *rows = (line.split() for line in (root / "pairs.txt").read_text().strip().splitlines())

    def shot(name: str, number: str) -> tuple[Shot, ...]:
        return (Shot(root / name / f"{name}_{int(number):04d}.jpg"),)

    return [
        Pair(
            shot(*row[:2]),
            shot(row[0 if len(row) == 3 else 2], row[-1]),
            len(row) == 3,
            index // (2 * int(header[-1])),
        )
        for index, row in enumerate(rows)
    ]


def cfp(root: Path) -> list[Pair]:
    """Reads the frontal-profile protocol."""
    folder, shots = root / "Protocol", {}
    for view in "FP":
        for line in (folder / f"Pair_list_{view}.txt").read_text().strip().splitlines():
            number, path = line.split()
            shots[view, number] = (Shot(folder / path),)
    return [
        Pair(shots["F", front], shots["P", side], kind == "same", int(fold.name))
        for fold in sorted(folder.glob("Split/FP/[0-9]*"))
        for kind in ("same", "diff")
        for front, side in csv.reader((fold / f"{kind}.txt").read_text().split())
    ]


def ijba(root: Path) -> list[Pair]:
    """Reads each split's metadata and comparisons. Pairs whose photos are missing are left out."""
    pairs = []
    for metadata in sorted(root.glob("split*/verify_metadata_*.csv")):
        templates, people = collections.defaultdict(list), {}
        for row in csv.DictReader(metadata.read_text().splitlines()):
            x, y, width, height = (float(row[f"FACE_{k}"]) for k in ("X", "Y", "WIDTH", "HEIGHT"))
            shot = Shot(root / row["FILE"], (x + width / 2, y + height / 2), row["MEDIA_ID"])
            if shot.path.is_file():
                templates[row["TEMPLATE_ID"]].append(shot)
                people[row["TEMPLATE_ID"]] = row["SUBJECT_ID"]
        comparisons = metadata.with_name(metadata.name.replace("metadata", "comparisons"))
        fold = int(metadata.stem.rpartition("_")[2])
        pairs += [
            Pair(tuple(templates[a]), tuple(templates[b]), people[a] == people[b], fold)
            for a, b in csv.reader(comparisons.read_text().split())
            if a in people and b in people
        ]
    return pairs
