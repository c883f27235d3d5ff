"""Runs a command, then prints a NUL, its wall-clock seconds, and its peak memory in megabytes."""

import os
import sys
import time


def main() -> None:
    start = time.monotonic()
    _, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"\0{time.monotonic() - start} {peak_bytes / 1e6}")
    sys.exit(os.waitstatus_to_exitcode(status))


if __name__ == "__main__":
    main()
