"""The paper's Tables 2, 3 and 6 to 9 on CelebA: are edits there, and do they look real?"""

import functools
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from tf_pose3d import attributes
from tf_pose3d.data import celeba, labels
from tf_pose3d.evaluation import metrics
from tf_pose3d.evaluation.bench import SHEET_COLUMNS, Bench, Row, Subject, Table, percent, progress

# Our attribute: CelebA's label, then the paper's F1 and FID below 45 degrees and from 45 up.
PAPER = {
    "sunglasses": ("eyeglasses", (99.37, 99.10), (18.54, 29.65)),
    "lipstick": ("wearing_lipstick", (94.69, 93.04), (12.56, 10.92)),
    "stubble": ("5_o_clock_shadow", (91.80, 90.90), (7.47, 6.81)),
    "smile": ("smiling", (94.56, 91.49), (13.03, 10.97)),
    "bangs": ("bangs", (93.35, 91.64), (10.28, 8.94)),
}
_TOGETHER = ("sunglasses", "smile", "bangs")
_PASTED = ("lipstick", "stubble")  # which the judge reads mostly from the rest of the face
_SIDE_YAW = 45
_EYES_SHOW, _EYES_HIDDEN = 0.5, 0.25  # shares of the eyes' contrast


class Faces:
    """A split's faces in one range of yaw, fitted when first asked for."""

    def __init__(self, bench: Bench, side_on: bool) -> None:
        self.bench, self.side_on, self.root = bench, side_on, bench.data / "celeba"
        table = labels.read(celeba.label_file(self.root))
        self.labels = {
            name: dict(zip(table.names, table.rows[labels.key(Path(name).name)], strict=True))
            for name, split in celeba.splits(self.root).items()
            if split == bench.split
        }
        self.found = functools.cache(self._found)
        self.verdicts = functools.cache(lambda name: bench.judge(self.face(name)))
        self._features: dict[str, np.ndarray] = {}

    def face(self, name: str) -> Subject:
        face = self.found(name)
        assert face is not None
        return face

    def _found(self, name: str) -> Subject | None:
        face = self.bench.find(self.bench.read(self.root / name))
        if face is None:
            return None
        yaw = self.bench.angles(face)[0]
        if abs(yaw) >= _SIDE_YAW:
            return face if self.side_on else None
        if not self.side_on:
            return face
        # As in the paper, the few real side views are made up to strength with turned photos.
        pad = 24
        rgb = np.pad(face.rgb, [(0, 0), (pad, pad), (0, 0)], "reflect")
        angle = np.random.default_rng(list(name.encode())).uniform(_SIDE_YAW, 75)
        turned = self.bench.edit(
            Subject(rgb, face.points + np.array([pad, 0, 0], np.float32)),
            yaw=np.copysign(angle, yaw),
        )
        return self.bench.find(turned)

    def where(self, wanted: Callable[[dict[str, float]], bool]) -> list[str]:
        names = (name for name, row in self.labels.items() if wanted(row) and self.found(name))
        return list(progress(itertools.islice(names, self.bench.limit), "fitting"))

    def having(self, label: str, value: bool) -> list[str]:
        return self.where(lambda row: row[label] == value)

    def edited(self, names: list[str], **edit: object) -> list[Subject]:
        faces = progress(list(map(self.face, names)), str(edit))
        return [face._replace(rgb=self.bench.edit(face, **edit)) for face in faces]

    def features(self, names: list[str]) -> np.ndarray:
        if new := [name for name in names if name not in self._features]:
            found = self.bench.inception(self.bench.tile(self.face(name)) for name in new)
            self._features.update(zip(new, found, strict=True))
        return np.stack([self._features[name] for name in names])


def _judge_accuracy(faces: Faces) -> Table:
    names = [name for name in progress(faces.labels, "judging") if faces.found(name)]
    right = {
        name: [faces.verdicts(n)[label] == faces.labels[n][label] for n in names]
        for name, (label, _, _) in PAPER.items()
    }
    row = {name: percent(cases) for name, cases in right.items()}
    return Table(
        "The judge",
        "Accuracy in percent against CelebA's labels, on every face of the split below 45 degrees. "
        "The paper's judge has 91.7% average precision.",
        [{"faces": len(names), **row, "mean": percent(list(right.values()))}],
    )


def _pasted_found(faces: Faces, name: str, targets: list[str], donors: list[str]) -> float | None:
    """Returns how often the judge is swayed by real lips or a real jaw from other faces."""
    if name not in _PASTED or faces.side_on or not targets or not donors:
        return None
    bench, label = faces.bench, PAPER[name][0]
    results = (
        bench.pasted(faces.face(target), faces.face(donor), attributes.find(name).region)
        for target, donor in zip(progress(targets, "pasting"), itertools.cycle(donors))
    )
    return percent([bench.judge(face)[label] == faces.labels[donors[0]][label] for face in results])


def _adding(faces: Faces, name: str) -> tuple[Row, Row, list[np.ndarray]]:
    bench, (label, paper_f1, paper_fid) = faces.bench, PAPER[name]
    without, having = faces.having(label, False), faces.having(label, True)
    edited = [bench.add(faces.face(n), name) for n in progress(without, name)]
    found = np.array([bench.judge(face)[label] for face in edited])
    before = np.array([faces.verdicts(n)[label] for n in without])
    male = np.array([faces.labels[n]["male"] == 1 for n in without])
    accuracy = {
        "attribute": name,
        "faces": len(without),
        "F1": 100 * metrics.f1(found, before),
        "paper's F1": paper_f1[faces.side_on],
        "highest possible F1": 100 * metrics.f1(np.ones_like(found), before),
        "edits found": percent(found),
        "on men": percent(found[male]),
        "on women": percent(found[~male]),
        "pasted ones found": _pasted_found(faces, name, without, having),
        "real ones": len(having),
        "real ones found": percent([faces.verdicts(n)[label] for n in having]),
    }
    tiles = list(map(bench.tile, edited))
    realism: Row = {"attribute": name, "edited": len(without), "real": len(having)}
    if min(len(without), len(having)) > 1:
        ours, real = bench.inception(progress(tiles, "Inception")), faces.features(having)
        realism |= {"FID": metrics.fid(ours, real), "paper's FID": paper_fid[faces.side_on]}
        for prefix, features in (("", ours), ("unedited ", faces.features(without))):
            value, error = 1000 * np.array(metrics.kid(features, real))
            realism |= {f"{prefix}KID": value, f"{prefix}KID's error": error}
    return accuracy, realism, tiles[:SHEET_COLUMNS]


def _eye_contrast(face: Subject, after: np.ndarray) -> float:
    """Returns the share of the contrast within the eyes that an edit keeps."""
    shares = []
    for eye in np.split(face.marks[36:48], 2):
        inside = cv2.fillPoly(np.zeros(after.shape[:2], np.uint8), [eye.astype(np.int32)], (1,))
        where = cv2.dilate(inside, np.ones((3, 3))) > 0
        old, new = face.rgb[where].mean(axis=-1), after[where].mean(axis=-1)
        shares.append(np.mean((old - old.mean()) * new) / max(old.var(), 1e-6))
    return float(np.mean(shares))


def _other_edits(faces: Faces) -> Table:
    bench, rows, sheet = faces.bench, [], []

    def add(edit: str, results: list[Subject], right: list[bool]) -> None:
        rows.append({"edit": edit, "faces": len(right), "right": percent(right)})
        sheet.append(list(map(bench.tile, results[:SHEET_COLUMNS])))

    for name, (label, _, _) in PAPER.items():
        removed = "sunglasses,glasses" if name == "sunglasses" else name
        results = faces.edited(faces.having(label, True), remove=removed)
        add(f"remove {removed}", results, [not bench.judge(face)[label] for face in results])
        sides = faces.having(label, True), faces.having(label, False)
        rows[-1]["by pasting"] = _pasted_found(faces, name, *sides)
    together = [PAPER[name][0] for name in _TOGETHER]
    results = faces.edited(faces.where(lambda row: not any(map(row.get, together))), add=_TOGETHER)
    right = [all(map(bench.judge(face).get, together)) for face in results]
    add(f"add {','.join(_TOGETHER)}", results, right)
    bare = faces.having("eyeglasses", False)
    for name in ("glasses", "sunglasses"):
        results = faces.edited(bare, add=name)
        kept = np.array(
            [_eye_contrast(faces.face(n), r.rgb) for n, r in zip(bare, results, strict=True)]
        )
        if name == "glasses":
            add("add glasses", results, [bench.judge(face)["eyeglasses"] for face in results])
            add("add glasses: eyes show", [], list(kept > _EYES_SHOW))
        else:
            add("add sunglasses: eyes hidden", [], list(kept < _EYES_HIDDEN))
    return Table(
        "Other edits",
        "The percent of faces below 45 degrees on which the judge agrees. Eyes show if they keep "
        "over half of their contrast, and are hidden under a quarter. Pasting takes the "
        "lips or the jaw of a real face without the attribute.",
        rows,
        sheet,
    )


def tables(bench: Bench) -> Iterator[Table]:
    for side_on, views in enumerate(("below 45 degrees", "from 45 degrees")):
        faces = Faces(bench, bool(side_on))
        results = [_adding(faces, name) for name in bench.attributes]
        accuracy, realism, sheet = map(list, zip(*results, strict=True))
        yield Table(
            f"Adding an attribute, {views} (Tables 2, 3, 6 and 8)",
            "Faces without the attribute are F1's positives once edited, and its negatives as they "
            "are. The paper does not name its negatives, so the comparison is approximate. The "
            "highest possible F1 is what the judge's false alarms on those leave. Sunglasses are "
            "judged as CelebA's Eyeglasses. Side views are mostly turned photos, at 45 to 75. "
            "Pasted ones have the lips or the jaw of a real face with the attribute.",
            accuracy,
            sheet,
        )
        yield Table(
            f"Realism, {views} (Tables 2, 3, 7 and 9)",
            f"Distances to real faces with the attribute, in the features of "
            f"{bench.inception_source}. KID is in thousandths, with its standard error. FID is "
            "biased upward on small sets, and the paper's had thousands of faces.",
            realism,
        )
        if not side_on and not bench.translator and not bench.only:
            yield _other_edits(faces)
            yield _judge_accuracy(faces)
