"""Usage: meter.py RECORD COMMAND... Runs a command, and records its seconds and its peak bytes.

A process starts with its parent's peak memory, so its parent must be as small as this one.
"""

import os
import sys
import time


def main(record: str, *command: str) -> int:
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    with open(record, "w", encoding="utf-8") as file:
        print(time.perf_counter() - start, usage.ru_maxrss * 1024, file=file)
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
