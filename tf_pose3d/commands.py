"""How the absl commands (training and the tools) start and fail."""

import sys
from collections.abc import Callable

from absl import app, flags, logging

from tf_pose3d.errors import InputError

MODEL = flags.DEFINE_string("model", None, "A run whose networks replace the shipped ones.")


def run(main: Callable[[], None]) -> None:
    """Parses the flags and runs `main`. A user's mistake ends in one line, not a traceback."""

    def guarded(arguments: list[str]) -> None:
        if arguments[1:]:
            raise app.UsageError(f"unexpected argument {arguments[1]!r}", exitcode=2)
        logging.set_verbosity(logging.WARNING)
        try:
            main()
        except (InputError, FloatingPointError, OSError) as error:
            sys.exit(f"error: {error}")

    app.run(guarded)
