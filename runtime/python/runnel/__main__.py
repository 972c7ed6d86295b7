"""The `runnel` command, which `python -m runnel` runs too."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def main() -> NoReturn:
    program = Path(__file__).parent / "prefix" / "bin" / "runnel"
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(program, ["runnel", *sys.argv[1:]])


if __name__ == "__main__":
    main()
