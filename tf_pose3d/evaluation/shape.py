"""How well faces are fitted, detection included, and whether the fit holds still."""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy.io import loadmat

from tf_pose3d.data import celeba, cfp, disguises, london
from tf_pose3d.evaluation.bench import SHEET_COLUMNS, Bench, Row, Subject, Table, percent, progress
from tf_pose3d.geometry import landmarks, pose

# Chin, nose tip, nose base and upper lip, then the near eye and mouth corners, as CFP's marks and
# as iBUG's landmarks for a face that looks right or left.
_MARKS = [8, 21, 22, 26, 12, 25]
_LOOKING_RIGHT, _LOOKING_LEFT = [8, 30, 33, 51, 36, 48], [8, 30, 33, 51, 45, 54]
_NOSE_TOP, _CHIN = 18, 8
_READ_BACK_YAWS = (-60, -45, -30, 0, 30, 45, 60)


def _distance(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.linalg.norm(np.subtract(a, b)[:, :2], axis=-1).mean())


def _eye_distance(points: np.ndarray) -> float:
    left, right = np.asarray(points)[list(landmarks.OUTER_EYE_CORNERS), :2]
    return float(np.linalg.norm(left - right))


def _row(name: str, errors: list[float], **more: float | None) -> Row:
    """Sums up errors, which are infinite where no face was found."""
    found = 100 * np.array(errors)[np.isfinite(errors)]
    row = {"measure": name, "photos": len(errors), "found": percent(np.isfinite(errors))}
    return row | ({"mean": found.mean(), "median": np.median(found)} if len(found) else {}) | more


def _marked(bench: Bench, face: Subject) -> np.ndarray:
    rgb = face.rgb.copy()
    for x, y in face.marks.astype(int).tolist():
        cv2.circle(rgb, (x, y), max(len(rgb) // 250, 1), (0, 255, 0), -1)
    return bench.tile(face._replace(rgb=rgb))


def _teacher(bench: Bench, name: str) -> dict[str, np.ndarray]:
    if bench.teacher is None or not (path := bench.teacher / f"{name}.npz").is_file():
        return {}
    with np.load(path) as labels:
        return dict(zip(labels["names"].tolist(), labels["points"], strict=True))


def _profiles(bench: Bench, tiles: list[np.ndarray]) -> Iterator[Row]:
    errors = []
    for path, given in progress(list(cfp.profiles(bench.data / "cfp", bench.split)), "profiles"):
        rgb = bench.read(path, margin=0.3)
        marks = given + (len(rgb) - len(bench.read(path))) / 2
        errors.append(np.inf)
        if face := bench.find(rgb):
            found = face.marks[_LOOKING_RIGHT if cfp.looks_right(marks) else _LOOKING_LEFT]
            errors[-1] = _distance(found, marks[_MARKS]) / np.linalg.norm(
                marks[_NOSE_TOP] - marks[_CHIN]
            )
            tiles.append(_marked(bench, face))
    if errors:
        yield _row("CFP's profiles", errors, **{"under 10": percent(np.less(errors, 0.1))})


def _frontal(bench: Bench) -> Iterator[Row]:
    root, teacher = bench.data / "celeba", _teacher(bench, "celeba")
    if teacher:
        names = [
            n for n, split in celeba.splits(root).items() if split == bench.split and n in teacher
        ]
        shapes = np.stack([teacher[name] for name in names])
        yaws = pose.to_angles(pose.fit(shapes, bench.layout.reference).rotation).numpy()[:, 0]
        errors = []
        for index in progress(np.flatnonzero(abs(yaws) < 15), "frontal faces"):
            shape = shapes[index]
            face = bench.find(bench.read(root / names[index]), shape[:, :2].mean(axis=0))
            errors.append(_distance(face.points, shape) / _eye_distance(shape) if face else np.inf)
        yield _row("CelebA within 15 degrees, against the teacher", errors)


def _aflw(bench: Bench, tiles: list[np.ndarray]) -> Iterator[Row]:
    teacher, ours, theirs = _teacher(bench, "aflw2000"), [], []
    for path in progress(sorted(bench.data.glob("aflw2000/*.jpg")), "AFLW2000"):
        # Its coordinates put a pixel's centre at whole numbers, half a pixel from ours.
        truth = loadmat(path.with_suffix(".mat"))["pt3d_68"].T[:, :2] + 0.5
        size = np.sqrt(np.ptp(truth, axis=0).prod())
        face, other = bench.find(bench.read(path), truth.mean(axis=0)), teacher.get(path.name)
        ours.append(_distance(face.marks, truth) / size if face else np.inf)
        theirs.append(
            np.inf if other is None else _distance(other[list(landmarks.IBUG_68), :2], truth) / size
        )
        tiles += [_marked(bench, face)] if face else []
    if ours:
        yield _row("AFLW2000", ours)
    if ours and teacher:
        yield _row("AFLW2000, MediaPipe", theirs)
        yield _row(
            "AFLW2000 where MediaPipe finds a face", list(np.compress(np.isfinite(theirs), ours))
        )


def _london(bench: Bench, views: str) -> list[Subject]:
    paths = sorted(bench.data.glob(f"london/neutral_{views}/*.jpg"))
    paths = [path for path in paths if london.split(path) == bench.split]
    return [face for path in paths[: bench.limit] if (face := bench.find(bench.read(path)))]


def _disguised(
    bench: Bench, face: Subject, name: str, random: np.random.Generator
) -> Subject | None:
    if name not in ("beard", "hand"):
        return bench.find(bench.edit(face, add=name))
    xy = np.asarray(face.points)[:, :2]
    return bench.find(getattr(disguises, name)(face.rgb, xy, face.rgb, random))


def _steadiness(bench: Bench, faces: list[Subject]) -> Iterator[Row]:
    random = np.random.default_rng(0)
    for name in ("glasses", "sunglasses", "stubble", "beard", "hand") if faces else ():
        errors = []
        for face in progress(faces, name):
            after = _disguised(bench, face, name, random)
            scale = float(pose.fit(face.points, bench.layout.reference).scale)
            errors.append(_distance(after.points, face.points) / scale if after else np.inf)
        yield _row(f"London: movement under {name}", errors)


def _read_back(bench: Bench, faces: list[Subject], view: str) -> tuple[Row, list[np.ndarray]]:
    errors, tiles = [], []
    for index, face in enumerate(progress(faces, "turns")):
        own = bench.angles(face)
        yaw = 0 if view != "front" else _READ_BACK_YAWS[index % len(_READ_BACK_YAWS)]
        pitch = 15 * (index % 3 - 1) if view == "front" else 0
        turned = bench.find(bench.edit(face, yaw=yaw, pitch=pitch))
        errors.append(abs(bench.angles(turned) - (yaw, pitch, own[2])).max() if turned else np.inf)
        tiles += [bench.tile(turned)] if turned else []
    row = {"from": view, "turns": len(errors), "within 8 degrees": percent(np.less(errors, 8))}
    return row | {"median": np.median(errors), "largest": max(errors)}, tiles[:SHEET_COLUMNS]


def tables(bench: Bench) -> Iterator[Table]:
    sheet: list[list[np.ndarray]] = [[], []]
    views = {view: _london(bench, f"*{view}") for view in ("front", "3quarter", "profile")}
    rows = [*_profiles(bench, sheet[0]), *_frontal(bench)]
    rows += _aflw(bench, sheet[1]) if bench.split == "test" else []
    yield Table(
        "Shape",
        "Errors are in percent: for profiles of the distance from the top of the nose to the chin, "
        "over six of CFP's marks, with a margin of 30%; for AFLW2000 of the root of the area of "
        "the box around its 68 points; and otherwise of the outer eye distance, over 468 points. "
        "Glasses and stubble are the editor's. The beard and hand are drawn as in training.",
        [*rows, *_steadiness(bench, views["front"] + views["3quarter"][::2])],
        [tiles[:SHEET_COLUMNS] for tiles in sheet],
    )
    if turns := [_read_back(bench, faces, view) for view, faces in views.items() if faces]:
        yield Table(
            "Whole-head turns, read back",
            "London's front views are turned to yaws up to 60 and pitches up to 15 degrees, and "
            "its side views to the front. The error is the worst of the three angles, in degrees.",
            [row for row, _ in turns],
            [tiles for _, tiles in turns],
        )
