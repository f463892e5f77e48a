import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tf_pose3d import weight_files
from tf_pose3d.data import made_up
from tf_pose3d.store import Store

ROOT = Path(__file__).parent.parent
WITHOUT_TENSORFLOW = (
    "import runpy, sys; sys.modules['tensorflow'] = None;"
    "runpy.run_path('tools/train_on_jax.py', run_name='__main__')"
)


def flat(path):
    with np.load(path) as arrays:
        return np.concatenate([weight.ravel() for weight in weight_files.weights(arrays)])


@pytest.mark.parametrize(
    ("config", "kind", "names"),
    [
        ("lipstick", "faces", ("lipstick.add", "lipstick.remove", "lipstick.discriminator")),
        ("retoucher", "turns", ("retoucher", "retoucher.discriminator")),
    ],
)
def test_a_packed_run_trains_without_tensorflow(tmp_path, layout, config, kind, names):
    records, pack, out = (tmp_path / name for name in ("records", "pack", "out"))
    made_up.write(records, kind, layout)
    flags = f"--flagfile=configs/{config}.cfg", f"--records={records}", f"--run_dir={pack}"
    small = "--width=2", "--batch_size=2", "--precision=float32", "--nowarm_start"
    subprocess.run([sys.executable, "tools/pack_run.py", *flags, *small], cwd=ROOT, check=True)
    subprocess.run(
        [sys.executable, "-c", WITHOUT_TENSORFLOW, f"--pack={pack}", f"--out={out}", "--seconds=2"],
        cwd=ROOT,
        env=os.environ | {"KERAS_BACKEND": "jax"},
        check=True,
    )
    for name in names:
        assert Store(out).header(name) == Store(pack).header(name)
        change = np.abs(flat(out / f"{name}.npz") - flat(pack / f"{name}.npz"))
        assert 0 < change.max() < 1
