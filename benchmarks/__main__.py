"""Prints the table of docs/speed.md. Each part runs in a process of its own.

python -m benchmarks [PART...]
"""

import os
import subprocess
import sys

PARTS = ("warm", "commands", "serving", "rendering", "training")


def main() -> None:
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"no part {', '.join(sorted(unknown))}; there are {', '.join(PARTS)}")
    print("| Work | Ours | Baseline | Its time | Speed-up | Peak memory |\n" + "|---" * 6 + "|")
    for part in sys.argv[1:] or PARTS:
        sys.stdout.flush()
        quiet = {"TF_CPP_MIN_LOG_LEVEL": "3", **os.environ}
        subprocess.run([sys.executable, "-m", f"benchmarks.{part}"], env=quiet, check=True)


main()
