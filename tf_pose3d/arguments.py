"""The tf-pose3d command's flags. They are checked before TensorFlow, which is slow, is loaded."""

import argparse
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import tf_pose3d
from tf_pose3d import attributes, request
from tf_pose3d.errors import InputError

_STILL_FORMATS, _SWEEP_FORMATS = ("png", "jpg", "webp"), ("gif", "mp4", "webp", "png")
_REQUESTED = (
    "add",
    "remove",
    "strength",
    "yaw",
    "pitch",
    "roll",
    "face",
    "background",
    "seed",
    "method",
)

Option = Callable[..., argparse.Action]


def _attribute_options(option: Option) -> None:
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
    option("--seed", type=int, default=0, metavar="N", help="picks another frame, fringe or shade")
    option("--face", default="all", metavar="all|largest|N", help="N counts from 0, largest first")
    option("--overwrite", action="store_true", help="replace outputs that exist")


def _pose_options(option: Option) -> None:
    senses = ("to the picture's right", "up", "clockwise")
    for name, sense in zip(request.ANGLE_LIMITS, senses, strict=True):
        option(
            f"--{name}", type=float, metavar="D", help=f"degrees from frontal; positive is {sense}"
        )
    option(
        "--background",
        choices=request.BACKGROUNDS,
        default="photo",
        help="keep the photo, or draw the face alone",
    )
    option(
        "--method",
        choices=request.METHODS,
        default="uv",
        help="turn the head in 3D, or with CAPG-GAN, which gives a 128 px crop",
    )
    option("--sweep", action="store_true", help="write a loop in which the head turns")
    option(
        "--format",
        choices=dict.fromkeys(_STILL_FORMATS + _SWEEP_FORMATS),
        type=str.lower,
        help="for photos (default: the input's, or gif for a sweep)",
    )


def _degrees(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"must be numbers and commas, not {text!r}") from None


def _augment_options(option: Option) -> None:
    option(
        "root", type=Path, metavar="DIR", help="a folder with a folder of photos for each person"
    )
    option("--out", type=Path, required=True, metavar="DIR", help="a new folder, or a run's own")
    option("--yaws", type=_degrees, default="-30,0,30", metavar="D,D", help="default: %(default)s")
    option("--attributes", default="", metavar="A,B", help="each is added on its own, at each yaw")
    option("--size", type=int, default=112, metavar="N", help="the crops' side (default: 112)")
    option("--seed", type=int, default=0, metavar="N", help="picks each photo's styles")
    option("--format", choices=("jpg", "tfrecord"), default="jpg", type=str.lower)
    option("--beam", metavar="FLAGS", help="run on Apache Beam with these, its own, flags")


def _port(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) < 2**16):
        raise argparse.ArgumentTypeError(f"must be from 1 to 65535, not {text}")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tf-pose3d", description=tf_pose3d.__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND", dest="command")

    def command(name: str, summary: str, takes: str = "a photo") -> Option:
        sub = commands.add_parser(name, help=summary, description=summary)
        if takes:
            sub.add_argument(
                "inputs",
                nargs="+",
                type=Path,
                metavar="INPUT",
                help=f"{takes}, or a folder searched to any depth",
            )
        sub.add_argument(
            "--model",
            type=Path,
            metavar="DIR",
            help="a training run whose networks replace the shipped ones",
        )
        sub.set_defaults(parser=sub)
        sub._negative_number_matcher = re.compile(r"-\.?\d")  # as in --yaws -30,30
        return sub.add_argument

    option = command("edit", "Add or remove attributes, and turn heads.", "a photo, a video")
    _attribute_options(option)
    _pose_options(option)
    command("inspect", "Print each photo's faces as one line of JSON.")
    option = command("mesh", "Write each photo's faces as a textured 3D mesh.")
    _attribute_options(option)
    option("--format", choices=("glb", "obj"), default="glb", type=str.lower, help="default: glb")
    _augment_options(command("augment", "Write each face at several yaws and attributes.", ""))
    option = command("demo", "Serve a web page for editing, to this computer only.", takes="")
    option("--port", type=_port, metavar="N", help="default: the first free one from 7860")
    return parser


def _check(args: argparse.Namespace) -> None:
    if args.command == "edit":
        formats = _SWEEP_FORMATS if args.sweep else _STILL_FORMATS
        if args.format not in (None, *formats):
            which = "with" if args.sweep else "without"
            raise InputError(f"{which} --sweep, --format must be one of {', '.join(formats)}")
        if args.background == "transparent" and args.format not in (None, "png", "webp"):
            raise InputError(f"a {args.format} cannot be transparent; use --format png or webp")
    if args.command == "augment" and not args.root.is_dir():
        raise InputError(f"{args.root} is not a folder")
    if args.out.exists() and not args.out.is_dir():
        raise InputError(f"--out must be a folder, and {args.out} is a file")


def _asked(args: argparse.Namespace) -> request.Request | request.Augmentation:
    known = attributes.names(args.model)
    if args.command == "augment":
        records = args.format == "tfrecord"
        return request.augmentation(
            args.yaws, args.attributes, args.size, args.seed, records, known
        )
    asked = {key: value for key, value in vars(args).items() if key in _REQUESTED}
    return request.make(**asked, known=known)


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    """Returns the flags, with the edit that they ask for as `asked`; wrong usage exits with 2."""
    args = _parser().parse_args(arguments)
    if "out" in args:
        try:
            _check(args)
            args.asked = _asked(args)
        except InputError as error:
            args.parser.error(str(error))
    return args
