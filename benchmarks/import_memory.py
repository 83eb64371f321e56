"""The peak memory of `holdover import` for one transcript, and for others ten and a hundred times as long."""

import os
import subprocess
import sys
import time

from trial import HOLDOVER, trial, write_transcript


def main() -> None:
    print(f"{'file MB':>8}{'seconds':>9}{'peak MB':>9}{'ratio':>7}")
    first = 0.0
    for calls in (1_000, 10_000, 100_000):
        with trial() as home:
            write_transcript(path := home.folder / "long.jsonl", "long", home.folder, calls)
            started = time.perf_counter()
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            _, status, usage = os.wait4(
                subprocess.Popen([*HOLDOVER, "import", path], env=home.environment, **quiet).pid, 0
            )
            assert status == 0
            peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
            first = first or peak
            print(f"{path.stat().st_size / 1e6:8.0f}{time.perf_counter() - started:9.1f}{peak:9.0f}{peak / first:7.2f}")


if __name__ == "__main__":
    main()
