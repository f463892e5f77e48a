"""Both ways of turning a face to the front, measured against real front views."""

import collections
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tf_pose3d.data import london, pairs
from tf_pose3d.evaluation import verification
from tf_pose3d.evaluation.bench import SHEET_COLUMNS, Bench, Subject, Table, percent, progress
from tf_pose3d.request import METHODS

_VIEWS = "3quarter", "profile"


def _vector(bench: Bench, face: Subject | None) -> np.ndarray | None:
    assert bench.recogniser is not None
    return face and bench.recogniser(face.rgb, face.marks)


def _london(bench: Bench, root: Path) -> Table:
    fronts = {london.person(p): bench.find(bench.read(p)) for p in root.glob("neutral_front/*.jpg")}
    gallery = {
        who: vector for who, face in fronts.items() if (vector := _vector(bench, face)) is not None
    }
    rows, sheet = [], list[list[np.ndarray]]()
    for view in _VIEWS:
        paths = sorted(root.glob(f"neutral_*_{view}/*.jpg"))
        paths = [path for path in paths if london.split(path) == bench.split][: bench.limit]
        scores, tiles = collections.defaultdict(list), collections.defaultdict[str, list](list)
        for path in progress(paths, view):
            face, who = bench.find(bench.read(path)), london.person(path)
            shown = {"none": face, **{m: face and bench.frontalised(face, m) for m in METHODS}}
            for method, result in shown.items():
                vector = _vector(bench, result)
                like = {} if vector is None else {p: vector @ v for p, v in gallery.items()}
                best = max(like, key=like.__getitem__, default=None)
                scores[method].append((like.get(who, np.nan), best == who))
            if len(tiles["none"]) < SHEET_COLUMNS and all(shown.values()):
                for method, result in {**shown, "real": fronts[who]}.items():
                    tiles[method] += [bench.tile(result)] if result else []
        for method, each in scores.items():
            likeness, first = np.array(each).T
            figures = {"similarity": 100 * np.nanmean(likeness), "rank-1": percent(first)}
            lost = int(np.isnan(likeness).sum())
            rows.append(
                {"view": view, "method": method, "photos": len(each), "lost": lost, **figures}
            )
        sheet += tiles.values()
    return Table(
        "Turning London's side views to the front",
        "Similarity is the recogniser's cosine, in percent, with the person's real front view. "
        f"Rank-1 is among the front views of all {len(gallery)} people; a face that is lost, "
        "before or after the turn, counts as a miss. Rows: each method, then the real view.",
        rows,
        sheet,
    )


def tables(bench: Bench) -> Iterator[Table]:
    if (bench.data / "london").is_dir():
        yield _london(bench, bench.data / "london")
    if bench.split == "test" and (bench.data / "cfp").is_dir():
        changes = [verification.FRONTALISE[method] for method in METHODS]
        yield Table(
            "Frontal-profile verification on CFP, by each method",
            "As in the other verification tables, but on every pair.",
            list(verification.rows(bench, "cfp", pairs.cfp(bench.data / "cfp"), changes)),
        )
