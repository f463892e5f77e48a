"""The paper's Table 1: LFW faces are turned away, frontalised, and compared with other faces."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from tf_pose3d.data import pairs
from tf_pose3d.evaluation import metrics
from tf_pose3d.evaluation.bench import TILE, Bench, Row, Subject, Table, progress
from tf_pose3d.evaluation.hassner import Hassner
from tf_pose3d.geometry import pose

# For each yaw, the paper's FID for its own method and for Hassner's.
PAPER = {
    15: (8.06, 30.85),
    30: (13.17, 53.80),
    45: (20.29, 174.12),
    60: (27.39, 208.79),
    75: (38.92, 203.71),
}
_MIDDLE = np.array([TILE / 2, 0.47 * TILE, 0], np.float32)  # of a head in `Bench.tile`
_FRONT = pose.Pose(tf.constant(TILE / 3), tf.eye(3), tf.constant(_MIDDLE))


def _alone(bench: Bench, face: Subject, yaw: float) -> Subject:
    """Returns the face on black at a yaw, with the fit that drew it."""
    old = pose.fit(face.points, bench.layout.reference)
    points = old.turned(tf.constant([yaw, 0.0, 0.0])).apply(old.undo(face.points))
    return Subject(bench.edit(face, yaw=yaw, pitch=0, roll=0, background="black"), points)


def tables(bench: Bench) -> Iterator[Table]:
    listed = pairs.lfw(bench.data / "lfw")
    chosen = list(dict.fromkeys(pair.first[0].path for pair in listed))
    others = sorted({pair.second[0].path for pair in listed} - set(chosen))
    sources, references = (
        [
            face
            for path in progress(paths[: bench.limit], "LFW")
            if (face := bench.find(bench.read(path)))
        ]
        for paths in (chosen, others)
    )
    real = bench.inception(bench.tile(_alone(bench, face, 0)) for face in references)
    hassner, rows, sheet = Hassner(bench.layout, _FRONT, TILE), [], []
    for yaw, paper in PAPER.items():
        turned = [
            face
            for source in progress(sources, f"yaw {yaw}")
            if (
                face := bench.find(
                    _alone(bench, source, np.copysign(yaw, bench.angles(source)[0])).rgb
                )
            )
        ]
        results = {
            "ours": [bench.tile(_alone(bench, face, 0)) for face in turned],
            "Hassner's": [hassner(*face) for face in turned],
        }
        for (method, tiles), paper_fid in zip(results.items(), paper, strict=True):
            features = bench.inception(progress(tiles, "Inception"))
            kid, error = 1000 * np.array(metrics.kid(features, real))
            row: Row = {"yaw": yaw, "method": method, "faces": len(tiles), "others": len(real)}
            row |= {"FID": metrics.fid(features, real), "paper's FID": paper_fid}
            rows.append(row | {"KID": kid, "KID's error": error})
        examples = zip(map(bench.tile, turned[:3]), *results.values(), strict=False)
        sheet.append([tile for example in examples for tile in example])
    yield Table(
        "Frontalising (Table 1)",
        "The first photo of each pair is drawn on black at a yaw, fitted afresh and frontalised. "
        "The pairs' other photos are drawn on black from the front, so that the background does "
        "not count; they pass through our renderer, which favours it. Features are "
        f"{bench.inception_source}'s, and KID is in thousandths. The sheet has the turned face, "
        "ours and Hassner's.",
        rows,
        sheet,
    )
