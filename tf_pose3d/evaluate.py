"""Measures the weights in the paper's way, and writes report.json and report.html.

python -m tf_pose3d.evaluate --data=DIR --out=DIR [--parts=attributes,shape] [--split=validation]

DIR holds any of celeba, lfw, cfp, ijba, aflw2000 and london, each in its makers' layout.
"""

import importlib
import sys
from pathlib import Path

from absl import app, flags

import tf_pose3d
from tf_pose3d import commands
from tf_pose3d.attributes import PAPER_CODE
from tf_pose3d.errors import InputError, require

# Each part's module, and the data sets of which it needs one.
_PARTS = {
    "shape": ("shape", ("cfp", "london", "aflw2000", "celeba")),
    "texture": ("texture", ("celeba",)),
    "attributes": ("attribute_scores", ("celeba",)),
    "frontalising": ("frontalising", ("lfw",)),
    "verification": ("verification", ("lfw", "cfp", "ijba")),
    "rotation": ("rotation", ("london", "cfp")),
}

DATA = flags.DEFINE_string("data", None, "The folder that holds the data sets.", required=True)
OUT = flags.DEFINE_string("out", None, "The folder to write the report to.", required=True)
PARTS = flags.DEFINE_list("parts", list(_PARTS), "What to measure.")
SPLIT = flags.DEFINE_enum("split", "test", ["validation", "test"], "Tune on validation only.")
LIMIT = flags.DEFINE_integer("limit", 10000, "The most faces for an edit's figure.", lower_bound=4)
ONLY = flags.DEFINE_enum("attribute", None, list(PAPER_CODE), "Measure adding only this one.")
BASELINE = flags.DEFINE_string("baseline", None, "A 2D baseline's run, to add the attributes.")
RECOGNISER = flags.DEFINE_string("recogniser", None, "An ArcFace .onnx or a dlib .dat file.")
INCEPTION = flags.DEFINE_string(
    "inception", "timm/inception_v3.tv_in1k", "A model on the Hugging Face hub, or its file."
)
TEACHER = flags.DEFINE_string(
    "teacher", None, "A folder with label_shapes.py's celeba.npz and aflw2000.npz."
)


def _why_not(part: str) -> str | None:
    sets = _PARTS[part][1]
    if not any((Path(DATA.value) / name).is_dir() for name in sets):
        return f"{DATA.value} has no {' or '.join(sets)}"
    if part in ("frontalising", "verification") and SPLIT.value != "test":
        return "its data sets are for testing only"
    if part in ("verification", "rotation") and not RECOGNISER.value:
        return "it needs --recogniser"
    return None


def main() -> None:
    if not PARTS.value or set(PARTS.value) - set(_PARTS):
        raise app.UsageError(f"--parts must be among {', '.join(_PARTS)}", exitcode=2)
    left_out = {part: reason for part in PARTS.value if (reason := _why_not(part))}
    reasons = "; ".join(f"{part}, since {reason}" for part, reason in left_out.items())
    if left_out.keys() == set(PARTS.value):
        raise InputError(f"nothing can be measured: not {reasons}")
    for module in ("huggingface_hub", "safetensors"):
        require(module, extra="evaluate")
    from tf_pose3d.evaluation import baseline, recognisers, report  # noqa: PLC0415
    from tf_pose3d.evaluation.bench import Bench, Table  # noqa: PLC0415

    bench = Bench(
        tf_pose3d.load(commands.MODEL.value),
        Path(DATA.value),
        SPLIT.value,
        LIMIT.value,
        INCEPTION.value,
        recognisers.load(Path(RECOGNISER.value)) if RECOGNISER.value else None,
        Path(TEACHER.value) if TEACHER.value else None,
        baseline.Baseline(Path(BASELINE.value)) if BASELINE.value else None,
        ONLY.value,
    )
    about = {
        "weights": commands.MODEL.value or "shipped",
        "baseline": BASELINE.value,
        "split": SPLIT.value,
        "limit": LIMIT.value,
        "recogniser": RECOGNISER.value and Path(RECOGNISER.value).name,
        "left out": reasons,
    }
    if reasons:
        print(f"Left out: {reasons}", file=sys.stderr)
    tables: list[Table] = []
    for part in PARTS.value:
        if part not in left_out:
            protocol = importlib.import_module(f"tf_pose3d.evaluation.{_PARTS[part][0]}")
            for table in protocol.tables(bench):
                tables.append(table)
                report.write(Path(OUT.value), about, tables)  # A long run shows what it has so far.
    print(Path(OUT.value) / "report.html")


if __name__ == "__main__":
    commands.run(main)
