"""Is what a harness's settings name: `run.py HARNESS [HOME [--before]]`. It is tiny, as every run compiles it.

The wheel puts a copy under the environment's `share`, whose path is the same with every version of Python.
"""

import sys

if __name__ == "__main__":
    packages = __file__[: -len("/holdover/hook/run.py")]
    if packages.endswith("/share"):
        packages = f"{packages[: -len('/share')]}/lib/python3.{sys.version_info[1]}/site-packages"
    sys.path.append(packages)
    from holdover.hook.client import main

    main(*sys.argv[1:4])
