"""The `halocline` command."""

import signal
import sys

from halocline import _native


def main() -> int:
    # The command has its own way with Ctrl-C.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command_line(["halocline", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
