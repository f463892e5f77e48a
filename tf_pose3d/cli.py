"""The tf-pose3d command. What is slow to import is imported once its usage is known to be right."""

# ruff: noqa: PLC0415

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
from tf_pose3d import arguments, jobs, photos, request
from tf_pose3d.errors import InputError, NoFaceError, require

if TYPE_CHECKING:
    from tf_pose3d.editor import Editor, Face

_INTERRUPTED = 130
_VIDEO_WORKERS = min(os.cpu_count() or 1, 4)  # More would only wait for the tracker.


class _StartError(Exception):
    """Nothing can be done, as when the weights cannot be loaded."""


@functools.cache
def _editor(model: Path | None) -> Editor:
    """Loads the weights. TensorFlow's start-up notes ignore its log level, so they are dropped."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        return tf_pose3d.load(model)
    except InputError as error:
        raise _StartError(error) from error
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
        except (InputError, FloatingPointError, OSError, MemoryError) as error:
            failed += 1
            cause = "not enough memory" if isinstance(error, MemoryError) else error
            tqdm.write(f"{source.path}: {cause}", sys.stderr)
    if several:
        print(f"{len(sources) - failed} done, {failed} failed", file=sys.stderr)
    return int(failed > 0)


def _write_each(
    args: argparse.Namespace,
    suffixes: frozenset[str],
    suffix_for: Callable[[str], str],
    write: Callable[[Path, Path, Callable[[Path], None]], None],
) -> int:
    """Calls `write` with each input, its output, and a check on any further file it would write."""
    sources = jobs.sources(args.inputs, args.out, suffixes)
    names = dict(zip(sources, jobs.output_names(sources, suffix_for), strict=True))
    inputs = {jobs.identity(source.path) for source in sources}
    check = functools.partial(jobs.check_free, inputs=inputs, overwrite=args.overwrite)

    def work(source: jobs.Source) -> Path:
        target = args.out / names[source]
        check(target)
        write(source.path, target, check)
        return target

    return _each(sources, work)


def _edit(args: argparse.Namespace) -> int:
    from tf_pose3d import animation, videos

    transparent, crops = args.background == "transparent", args.method == "capg"

    def suffix_for(suffix: str) -> str:
        if suffix.lower() in videos.SUFFIXES:
            return videos.output_suffix(suffix)
        if args.format:
            return f".{args.format}"
        if args.sweep:
            return ".png" if transparent else ".gif"
        writable = photos.holds_alpha(suffix) if transparent else suffix.lower() in photos.SUFFIXES
        return suffix if writable else ".png"

    def write(path: Path, target: Path, _: object) -> None:
        if path.suffix.lower() in videos.SUFFIXES:
            if transparent or args.sweep or crops:
                raise InputError("a video cannot be swept, transparent or turned by capg")
            return videos.convert(
                path, target, lambda x: _editor(args.model).run_video(x, args.asked, _VIDEO_WORKERS)
            )
        photo = photos.read(path)
        if args.sweep:
            frames = _editor(args.model).run_sweep(photo.rgb, args.asked)
            return animation.write(target, frames, photo.colour_profile)
        result = _editor(args.model).run(photo.rgb, args.asked)
        return photos.write(target, photo.edited(result, "" if crops else args.background))

    stills_only = transparent or args.sweep or args.format or crops
    suffixes = photos.SUFFIXES if stills_only else photos.SUFFIXES | videos.SUFFIXES
    return _write_each(args, suffixes, suffix_for, write)


def _mesh(args: argparse.Namespace) -> int:
    from tf_pose3d import meshes

    def write(path: Path, target: Path, check: Callable[[Path], None]) -> None:
        rgb = photos.read(path).rgb
        contents = meshes.encode(target, _editor(args.model).run_meshes(rgb, args.asked))
        for file in contents:
            check(file)
        meshes.write(contents)

    return _write_each(args, photos.SUFFIXES, lambda _: f".{args.format}", write)


def _described(face: Face) -> dict[str, object]:
    box, angles, landmarks = (
        x.astype(float).round(2).tolist() for x in (face.box, face.pose, face.landmarks)
    )
    return {
        "box": box,
        **dict(zip(request.ANGLE_LIMITS, angles, strict=True)),
        "landmarks": landmarks,
        "attributes": {name: round(chance, 3) for name, chance in face.attributes.items()},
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


def _augment(args: argparse.Namespace) -> int:
    try:
        if args.beam is not None:
            require("apache_beam", extra="beam")
        editor = _editor(args.model)
        from tf_pose3d import augmenting, shards

        recipe, run = (args.root.absolute(), args.out.absolute(), args.asked), shards.locally
        if args.beam is not None:
            from tf_pose3d import beam

            run = beam.runner(
                args.beam, augmenting.load, args.model and args.model.absolute(), *recipe
            )
        job = augmenting.Augmenter(editor, *recipe)
        skipped = augmenting.write(job, run)
    except (InputError, FloatingPointError, OSError) as error:
        raise _StartError(error) from error
    for name, reason in skipped.items():
        print(f"{args.root / name}: {reason}", file=sys.stderr)
    print(f"{len(job.names) - len(skipped)} done, {len(skipped)} failed", file=sys.stderr)
    print(args.out / augmenting.TABLE)
    return int(bool(skipped))


def _demo(args: argparse.Namespace) -> int:
    try:
        require("gradio", extra="demo")
        editor = _editor(args.model)
        from tf_pose3d import demo

        demo.serve(editor, args.port)
    except (InputError, OSError) as error:
        raise _StartError(error) from error
    return 0


def main(given: Sequence[str] | None = None) -> int:
    """Returns 0 if all inputs were done, 1 if some failed, and 2 for wrong usage."""
    args = arguments.parse(given)
    try:
        commands = {
            "edit": _edit,
            "inspect": _inspect,
            "mesh": _mesh,
            "augment": _augment,
            "demo": _demo,
        }
        return commands[args.command](args)
    except _StartError as error:
        print(f"tf-pose3d: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return _INTERRUPTED


if __name__ == "__main__":
    sys.exit(main())
