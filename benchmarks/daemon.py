"""The session start that has to launch the daemon, and what the daemon takes once a session's work is done."""

import argparse
import statistics
import time
from collections.abc import Iterator

import psutil
from figures import Figure, median_ms, show
from hooks import BASELINE, START, Session
from trial import Api, trial


def measure(starts: int, idle_seconds: int) -> Iterator[Figure]:
    with trial() as home:
        session = Session(home)
        home.run("start")
        session.turn()
        home.settle()
        for _ in range(starts):
            home.run("stop")
            session.baseline()
            session.start_another()
        name, beside = "First session start, with the daemon down", median_ms(session.times[BASELINE])
        yield Figure(name, statistics.median(session.times[START]), "s", None, f"{BASELINE[:6]}: {beside:.1f} ms", 1.5)

        for _ in range(100):
            session.turn()
            session.start_another()
        daemon = psutil.Process((status := home.settle())["pid"])
        while daemon.children():  # The model's worker ends when it has been idle for a while.
            time.sleep(1)
        before = sum(daemon.cpu_times()[:2])
        time.sleep(idle_seconds)
        used = sum(daemon.cpu_times()[:2]) - before
        yield Figure("Idle daemon, processor time", 100 * used / idle_seconds, "%", at_most=0.5)
        yield Figure("Idle daemon, memory", daemon.memory_info().rss / 1e6, "MB", at_most=90)
        Api(status["url"]).post("/api/memory/remember", content="The cart rounds to cents")
        yield Figure("  once its HTTP port has been used", daemon.memory_info().rss / 1e6, "MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--starts", type=int, default=9)
    parser.add_argument("--idle-seconds", type=int, default=35)
    show(measure(**vars(parser.parse_args())))
