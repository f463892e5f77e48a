"""The commands, from file to file. A cost for each item is the difference between two runs."""

import itertools
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import av
import numpy as np

from benchmarks.timing import Cost, portrait, process, row, warm
from tf_pose3d import photos, videos

Command = Callable[..., Cost]
_RATE = 30


def _photos(folder: Path, count: int, width: int, height: int) -> Path:
    photos.write(folder / "person/0.jpg", photos.Photo(portrait(width, height)))
    for index in range(1, count):
        shutil.copy(folder / "person/0.jpg", folder / f"person/{index}.jpg")
    return folder


def _clip(path: Path, frames: int) -> Path:
    still, random = portrait(1280, 720), np.random.default_rng(0)
    noisy = [np.uint8(np.clip(still + random.normal(0, 2, still.shape), 0, 255)) for _ in range(7)]
    with av.open(path, "w") as container:
        stream = videos.add_picture_stream(container, _RATE, still.shape)
        for index, rgb in zip(range(frames), itertools.cycle(noisy)):
            frame = videos.frame_of(np.roll(rgb, round(60 * np.sin(index / 20)), axis=1))
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def _tenfold(run: Command, make: Callable[[int], Path], count: int) -> tuple[Cost, str]:
    """Returns the cost of one more item, and a note of the smaller run's memory."""
    few, many = run(make(count)), run(make(10 * count))
    more = Cost(many.seconds - few.seconds, many.mebibytes).each(9 * count)
    return more, f"of {10 * count} ({count} take {few.mebibytes:.0f} MiB)"


def main(folder: Path) -> None:
    names = (folder / str(number) for number in itertools.count())

    def command(name: str, *flags: str) -> Command:
        start = sys.executable, "-m", "tf_pose3d.cli", name
        return lambda source: process(*start, source, "--out", next(names), *flags)

    def copies(width: int, height: int) -> Callable[[int], Path]:
        return lambda count: _photos(next(names), count, width, height)

    row("`--help`", min(process(sys.executable, "-m", "tf_pose3d.cli", "--help") for _ in range(3)))
    edit, one = command("edit", "--add=sunglasses"), copies(256, 256)(1)
    runs = [(edit(one), process(sys.executable, "-c", "import tensorflow")) for _ in range(3)]
    ours, bare = map(min, zip(*runs, strict=True))
    row("Command, one photo, cold", ours, "`import tensorflow`", bare.seconds)

    more, note = _tenfold(edit, copies(256, 256), 15)
    row(f"Command, each 256 px photo {note}", more)
    more, note = _tenfold(edit, copies(4000, 3000), 2)
    large = copies(4000, 3000)(1) / "person/0.jpg"
    codec = warm(lambda: photos.write(folder / "copy.jpg", photos.read(large)), 5).seconds
    row(f"Command, each 12 MP photo {note}", more, "Decoding and encoding it", codec)

    edit(_clip(folder / "first.mp4", 3))  # so that every graph is stored
    more, note = _tenfold(edit, lambda count: _clip(next(names).with_suffix(".mp4"), count), 40)
    row(f"Command, each 720p frame {note}", more, "The clip's own rate", 1 / _RATE)

    augment = command("augment", "--attributes=sunglasses,smile")
    augment(one)
    more, note = _tenfold(augment, copies(250, 250), 10)
    row(f"`augment`, each of 9 faces a photo, {note}", more.each(9), "100 a second", 0.01)

    def records(source: Path) -> Cost:
        tool = sys.executable, "tools/make_records.py"
        return process(*tool, f"--source={source}", f"--out={next(names)}")

    records(one)
    more, note = _tenfold(records, copies(178, 218), 60)
    row(f"Records of a folder, each photo {note}", more)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
