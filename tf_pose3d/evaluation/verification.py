"""The paper's Tables 4 and 5: is it still the same person after an edit, or after frontalising?"""

import collections
import functools
from collections.abc import Callable, Iterator

import numpy as np

from tf_pose3d.data import pairs as protocols
from tf_pose3d.data.pairs import Pair, Shot
from tf_pose3d.evaluation import metrics
from tf_pose3d.evaluation.attribute_scores import PAPER
from tf_pose3d.evaluation.bench import Bench, Row, Subject, Table, percent, progress

# Each data set's reader, and the margin that its photos need.
_SETS = {"lfw": (protocols.lfw, 0.0), "cfp": (protocols.cfp, 0.3), "ijba": (protocols.ijba, 0.0)}
_FRONTALISED_FROM = 15
FRONTALISE = {"uv": "frontalise", "capg": "frontalise by CAPG-GAN"}
_METHODS = {change: method for method, change in FRONTALISE.items()}
_PAPER_CHANGES = {
    ("lfw", FRONTALISE["uv"]): -0.10,
    **{
        ("ijba", n): x - 91.38
        for n, x in zip(PAPER, (90.40, 87.11, 89.76, 90.68, 90.06), strict=True)
    },
}

Template = tuple[Shot, ...]


class Embeddings:
    """Each photo's vector, as it is or after a change. A photo without a face has none."""

    def __init__(self, bench: Bench, margin: float) -> None:
        self.bench, self.margin = bench, margin
        self.fit, self.vector = functools.cache(self._fit), functools.cache(self._vector)

    def _fit(self, shot: Shot) -> tuple[np.ndarray, dict[str, bool]] | None:
        face = self.bench.find(self.bench.read(shot.path, self.margin), shot.middle)
        return face and (face.points, self.bench.judge(face))

    def lacks(self, template: Template, name: str) -> bool:
        return any((fit := self.fit(shot)) and not fit[1][PAPER[name][0]] for shot in template)

    def _vector(self, shot: Shot, change: str) -> np.ndarray | None:
        bench, fit = self.bench, self.fit(shot)
        if fit is None or bench.recogniser is None:
            return None
        face: Subject | None = Subject(bench.read(shot.path, self.margin), fit[0])
        assert face is not None
        if change in _METHODS and abs(bench.angles(face)[0]) >= _FRONTALISED_FROM:
            face = bench.frontalised(face, _METHODS[change])
        elif change in PAPER and self.lacks((shot,), change):
            face = bench.add(face, change)
        elif change:
            return self.vector(shot, "")
        return face and bench.recogniser(face.rgb, face.marks)

    def of(self, template: Template, change: str) -> np.ndarray | None:
        media = collections.defaultdict(list)
        for shot in template:
            if (vector := self.vector(shot, change)) is not None:
                media[shot.medium].append(vector)
        if not media:
            return None
        total = np.sum([np.mean(vectors, axis=0) for vectors in media.values()], axis=0)
        return total / np.linalg.norm(total)

    def score(self, pair: Pair, change: str) -> float:
        """Frontalising applies to both sides, an attribute to the first that lacks it."""
        changes = [change, change]
        if change in PAPER:
            changes[self.lacks(pair.first, change)] = ""
        a, b = map(self.of, pair[:2], changes)
        return -1.0 if a is None or b is None else float(a @ b)


def _marker(name: str, pairs: list[Pair]) -> Callable[[np.ndarray], np.ndarray]:
    same, folds = np.array([pair[2:] for pair in pairs]).T
    same = same.astype(bool)
    if name == "ijba":
        splits = [folds == fold for fold in np.unique(folds)]
        return lambda scores: np.concatenate([metrics.accepted(scores[s], same[s]) for s in splits])
    if len(set(folds)) == 1:  # A lone fold has no others to take its threshold from.
        folds = np.arange(len(pairs)) % 10
    return lambda scores: metrics.verified(scores, same, folds)


def rows(bench: Bench, name: str, pairs: list[Pair], changes: list[str]) -> Iterator[Row]:
    embeddings, mark = Embeddings(bench, _SETS[name][1]), _marker(name, pairs)
    right = {
        change: mark(
            np.array([embeddings.score(p, change) for p in progress(pairs, change or name)])
        )
        for change in ("", *changes)
    }
    before = right.pop("")
    yield {"change": "none", "pairs": len(before), "score": percent(before)}
    for change, after in right.items():
        low, high = metrics.paired_interval(before, after)
        yield {
            "change": change,
            "pairs": len(after),
            "score": percent(after),
            "difference": 100 * (after.mean() - before.mean()),
            "from": 100 * low,
            "to": 100 * high,
            "paper's difference": _PAPER_CHANGES.get((name, change)),
        }
    if added := [right[change] for change in changes if change in PAPER]:
        yield {
            "change": "mean of the attributes",
            "score": 100 * np.mean(added),
            "difference": 100 * (np.mean(added) - before.mean()),
        }


def tables(bench: Bench) -> Iterator[Table]:
    for name, (read, _) in _SETS.items():
        pairs = read(bench.data / name) if (bench.data / name).is_dir() else []
        pairs = pairs[:: -(-len(pairs) // (4 * bench.limit)) or 1]
        if len({pair.same for pair in pairs}) == 2:
            yield Table(
                f"Verification on {name.upper()} (Tables 4 and 5)",
                "The score is the accuracy in percent or, for IJB-A, TAR at FAR 0.01. Photos from "
                "15 degrees are frontalised; an attribute is added to one photo of each pair that "
                "the judge finds it lacking in. 'From' and 'to' are a paired 95% interval of the "
                "difference. A pair with a face that is not found counts as two people.",
                list(rows(bench, name, pairs, [FRONTALISE["uv"], *bench.attributes])),
            )
