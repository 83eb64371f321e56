"""Times the prompt hook on a large store, when it searches the project's history and when it does not.

The store is that of `large_store.py --hurry`. A prompt that is searched for opens a new session, and reports a problem
in words that the store has. The model is loaded by then, as it is a second or two after a session's start.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from figures import Figure, show
from homes import Api
from hooks import Session
from large_store import Corpus, large_store

from holdover.text.quoting import PAST

SEARCHED, SPOKEN = "Prompt hook that searches", "  of these, the ones that hand something over"
RULES, BARE = "Prompt hook that looks only for rules", "Prompt hook that does not search"


def measure(stores: Path, events: int, rounds: int) -> Iterator[Figure]:
    with large_store(stores, events, hurry=True) as (home, project):
        session, corpus = Session(home, project), Corpus()
        home.run("start")
        if (answer := Api(home.settle()["url"]).post("/api/search", query="load the model"))["method"] != "hybrid":
            print(f"Prompts are measured without the model: {answer['notice']}", file=sys.stderr)
        for _ in range(rounds):
            session.baseline()
            report = f"This fails: {corpus.query()}, and {corpus.query()}. Fix {corpus.query()}."
            if PAST.encode() in session.prompt(SEARCHED, report, is_first=True):
                session.times[SPOKEN].append(session.times[SEARCHED][-1])
            session.prompt(RULES, f"Now add {corpus.query()}")
            session.prompt(BARE, "yes, do it")
        when = f", at {events:,} events"
        yield session.figure(SEARCHED, when, at_most=4)
        if spoken := session.times[SPOKEN]:
            yield session.figure(SPOKEN, f" ({len(spoken)})")
        yield session.figure(RULES, when, at_most=4)
        yield session.figure(BARE, when, at_most=1.3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--keep", type=Path, help="keep the store in this folder, for the next run")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        show(measure(given.keep or Path(folder), given.events, given.rounds))
