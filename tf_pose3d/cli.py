"""The tf-pose3d command. Usage is checked before TensorFlow, which is slow to import, is loaded."""

import argparse
import functools
import json
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

import tf_pose3d
from tf_pose3d import animation, jobs, photos, request
from tf_pose3d.errors import InputError, NoFaceError, require

if TYPE_CHECKING:
    from tf_pose3d.editor import Editor, Face

_INTERRUPTED = 130
_STILL_FORMATS, _SWEEP_FORMATS = ("png", "jpg", "webp"), ("gif", "mp4", "webp", "png")


class _WeightsError(Exception):
    """The weights cannot be loaded, so no input can be done."""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tf-pose3d", description=tf_pose3d.__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Callable[..., int], summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.add_argument(
            "inputs",
            nargs="+",
            type=Path,
            metavar="INPUT",
            help="a photo, or a folder searched to any depth",
        )
        sub.add_argument(
            "--model",
            type=Path,
            metavar="DIR",
            help="a training run whose networks replace the shipped ones",
        )
        sub.set_defaults(run=run, parser=sub)
        return sub

    option = command("edit", _edit, "Add or remove attributes, and turn heads.").add_argument
    option("--out", type=Path, required=True, metavar="DIR", help="the folder to write to")
    for verb in ("add", "remove"):
        option(
            f"--{verb}",
            action="append",
            default=[],
            metavar="A,B",
            help=f"what to {verb}: {', '.join(tf_pose3d.ATTRIBUTES)}",
        )
    option("--strength", type=float, default=1.0, metavar="S", help="from 0 to 2 (default: 1)")
    senses = ("to the picture's right", "up", "clockwise")
    for name, sense in zip(request.ANGLE_LIMITS, senses, strict=True):
        option(
            f"--{name}", type=float, metavar="D", help=f"degrees from frontal; positive is {sense}"
        )
    option("--face", default="all", metavar="all|largest|N", help="N counts from 0, largest first")
    option(
        "--background",
        choices=request.BACKGROUNDS,
        default="photo",
        help="keep the photo, or draw the face alone",
    )
    option("--sweep", action="store_true", help="write a loop in which the head turns")
    option(
        "--format",
        choices=dict.fromkeys(_STILL_FORMATS + _SWEEP_FORMATS),
        type=str.lower,
        help="default: the input's, or gif for a sweep",
    )
    option("--seed", type=int, default=0, metavar="N", help="picks another frame, fringe or shade")
    option("--overwrite", action="store_true", help="replace outputs that exist")
    command("inspect", _inspect, "Print each photo's faces as one line of JSON.")
    return parser


@functools.cache
def _editor(model: Path | None) -> "Editor":
    """Loads the weights. TensorFlow's start-up notes ignore its log level, so they are dropped."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        return tf_pose3d.load(model)
    except InputError as error:
        raise _WeightsError(error) from error
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def _each(sources: list[jobs.Source], work: Callable[[jobs.Source], object]) -> int:
    """Prints each source's result, or one line on why it has none. Returns the exit status."""
    failed, several = 0, len(sources) > 1
    for source in tqdm(sources, unit="photo", leave=False, disable=None if several else True):
        try:
            if source.problem:
                raise InputError(source.problem)
            tqdm.write(str(work(source)), sys.stdout)
        except (InputError, FloatingPointError, OSError) as error:
            failed += 1
            tqdm.write(f"{source.path}: {error}", sys.stderr)
    if several:
        print(f"{len(sources) - failed} done, {failed} failed", file=sys.stderr)
    return int(failed > 0)


def _checked(args: argparse.Namespace) -> request.Request:
    """Returns what `edit` is asked to do, or raises InputError for wrong usage."""
    formats = _SWEEP_FORMATS if args.sweep else _STILL_FORMATS
    if args.format not in (None, *formats):
        which = "with" if args.sweep else "without"
        raise InputError(f"{which} --sweep, --format must be one of {', '.join(formats)}")
    if args.background == "transparent" and args.format not in (None, "png", "webp"):
        raise InputError(f"a {args.format} cannot be transparent; use --format png or webp")
    if args.format == "mp4":
        require("av", extra="video")
    if args.out.exists() and not args.out.is_dir():
        raise InputError(f"--out must be a folder, and {args.out} is a file")
    angles = args.yaw, args.pitch, args.roll
    return request.make(
        args.add, args.remove, args.strength, *angles, args.face, args.background, args.seed
    )


def _edit(args: argparse.Namespace) -> int:
    transparent = args.background == "transparent"
    try:
        asked = _checked(args)
    except InputError as error:
        args.parser.error(str(error))

    def suffix_for(suffix: str) -> str:
        if args.format:
            return f".{args.format}"
        if args.sweep:
            return ".png" if transparent else ".gif"
        writable = photos.holds_alpha(suffix) if transparent else suffix.lower() in photos.SUFFIXES
        return suffix if writable else ".png"

    sources = jobs.sources(args.inputs, args.out)
    names = dict(zip(sources, jobs.output_names(sources, suffix_for), strict=True))
    inputs = {jobs.identity(source.path) for source in sources}

    def work(source: jobs.Source) -> Path:
        target = args.out / names[source]
        if existing := jobs.identity(target):
            if existing in inputs:
                raise InputError(f"its output {target} is an input; choose another --out")
            if not args.overwrite:
                raise InputError(f"its output {target} exists; --overwrite replaces it")
        photo = photos.read(source.path)
        if args.sweep:
            frames = _editor(args.model).run_sweep(photo.rgb, asked)
            animation.write(target, frames, photo.colour_profile)
            return target
        result = _editor(args.model).run(photo.rgb, asked)
        alpha = (
            result[..., 3] if transparent else photo.alpha if args.background == "photo" else None
        )
        photos.write(target, photos.Photo(result[..., :3], alpha, photo.colour_profile))
        return target

    return _each(sources, work)


def _described(face: "Face") -> dict[str, object]:
    box, angles, landmarks = (
        x.astype(float).round(2).tolist() for x in (face.box, face.pose, face.landmarks)
    )
    return {
        "box": box,
        **dict(zip(request.ANGLE_LIMITS, angles, strict=True)),
        "landmarks": landmarks,
    }


def _inspect(args: argparse.Namespace) -> int:
    def work(source: jobs.Source) -> str:
        rgb = photos.read(source.path).rgb
        faces = [_described(face) for face in _editor(args.model).faces(rgb)]
        line = json.dumps({"path": str(source.path), "faces": faces})
        if not faces:
            tqdm.write(line, sys.stdout)
            raise NoFaceError("no face found")
        return line

    return _each(jobs.sources(args.inputs), work)


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns 0 if all inputs were done, 1 if some failed, and 2 for wrong usage."""
    args = _parser().parse_args(arguments)
    try:
        return int(args.run(args))
    except _WeightsError as error:
        print(f"tf-pose3d: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return _INTERRUPTED


if __name__ == "__main__":
    sys.exit(main())
