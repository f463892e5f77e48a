"""Trains one network, and goes on from the newest checkpoint if the run has one.

python -m tf_pose3d.train --flagfile=configs/NAME.cfg --records=DIR --run_dir=DIR [--steps=N]
python -m tf_pose3d.train --flagfile=configs/NAME.cfg --dry_run
"""

import dataclasses
import tempfile
from collections.abc import Callable
from pathlib import Path

from absl import app, flags

from tf_pose3d import attributes, commands
from tf_pose3d.data import made_up
from tf_pose3d.store import Store
from tf_pose3d.training import devices, loop
from tf_pose3d.training.settings import Settings

RECORDS = flags.DEFINE_string("records", None, "A folder of records.")
RUN_DIR = flags.DEFINE_string("run_dir", None, "Where weights, checkpoints and logs go.")
DRY_RUN = flags.DEFINE_bool("dry_run", False, "Take one tiny step on made-up data; keep nothing.")

_DEFINE: dict[type, Callable[..., flags.FlagHolder]] = {
    str: flags.DEFINE_string,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    bool: flags.DEFINE_bool,
}
SETTINGS = [
    _DEFINE[type(field.default)](field.name, field.default, field.metadata["help"])
    for field in dataclasses.fields(Settings)
]


def from_flags() -> Settings:
    return Settings(**{flag.name: flag.value for flag in SETTINGS})


def main() -> None:
    settings = from_flags()
    spread = devices.strategy()  # Workers must meet before TensorFlow does anything else.
    weights = Store(commands.MODEL.value)
    if DRY_RUN.value:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            kind, label = loop.TRAINERS[settings.network].records_kind, settings.attribute
            made_up.write(folder, kind, weights.layout, label=attributes.canonical(label))
            loop.train(settings.tiny(spread.num_replicas_in_sync), weights, folder, folder, spread)
        print("The dry run took its step.")
    elif RECORDS.value and RUN_DIR.value:
        loop.train(settings, weights, Path(RECORDS.value), Path(RUN_DIR.value), spread)
        flag = "evaluate's --baseline" if settings.network.endswith("_2d") else "--model"
        print(f"Use the weights with {flag} {RUN_DIR.value}")
    else:
        raise app.UsageError("give --records and --run_dir, or --dry_run", exitcode=2)


if __name__ == "__main__":
    commands.run(main)
