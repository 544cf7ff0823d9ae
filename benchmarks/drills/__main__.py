"""Long checks of the server, on real processes. Each ends with status 1 if it is not met."""

import argparse
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from . import kills, overload, scaling, schema
from .nodes import Yard

DRILLS = {"kills": kills, "scaling": scaling, "overload": overload, "schema": schema}


def main() -> None:
    parser = argparse.ArgumentParser("cargo xtask drill", description=__doc__)
    parser.add_argument("--binary", type=Path, required=True, help=argparse.SUPPRESS)
    drills = parser.add_subparsers(dest="drill", required=True)
    for name, drill in DRILLS.items():
        defaults = argparse.ArgumentDefaultsHelpFormatter
        drill.add_options(drills.add_parser(name, help=drill.__doc__, formatter_class=defaults))
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder, ExitStack() as clean_up:
        yard = Yard(options.binary.resolve(), Path(folder), clean_up)
        verdicts = DRILLS[options.drill].run(yard, options)
        for claim, is_met in verdicts.items():
            print(f"{'ok    ' if is_met else 'FAILED'} {claim}")
        if not all(verdicts.values()):
            sys.exit(1)


if __name__ == "__main__":
    main()
