"""Is what a harness's settings name: `run.py HARNESS [HOME [--before]]`. It is tiny, as every run compiles it."""

import sys

if __name__ == "__main__":
    sys.path.append(__file__[: -len("/holdover/hook/run.py")])
    from holdover.hook.client import main

    main(*sys.argv[1:4])
