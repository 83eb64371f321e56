"""Times an edit of a large OpenClaw transcript against a plain parse and copy, and a repeated listing of sessions."""

import argparse
import json
import random
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from figures import Figure, show

from holdover.editor.folders import MAIN, AgentFolder
from holdover.editor.operations import Editor

REF = "agent:main:main"
USAGE = {"input": 100, "output": 5, "totalTokens": 105, "cost": {"input": 0, "output": 0, "total": 0}}


def write_transcript(path: Path, size: int, result_words: int) -> int:
    """Write turns of a request, a tool call, its result and a reply. Return the number of records."""
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlucmfw", k=chance.randint(2, 9))) for _ in range(5000)]

    def text(count: int) -> list[dict[str, str]]:
        return [{"type": "text", "text": " ".join(chance.choices(words, k=count))}]

    count = 0
    with path.open("w") as file:
        print(json.dumps({"type": "session", "version": 3, "id": path.stem}), file=file)
        while file.tell() < size:
            reply = {"role": "assistant", "provider": "p", "model": "m", "usage": USAGE}
            call = {"type": "toolCall", "id": f"call{count}", "name": "read", "arguments": {"path": "note.txt"}}
            for message in (
                {"role": "user", "content": text(20)},
                reply | {"content": [call], "stopReason": "toolUse"},
                {"role": "toolResult", "toolCallId": call["id"], "content": text(result_words)},
                reply | {"content": text(40), "stopReason": "stop"},
            ):
                link = {"id": f"{count:08x}", "parentId": f"{count - 1:08x}" if count else None}
                record = {"type": "message", **link, "timestamp": "2026-03-15T04:23:51.743Z", "message": message}
                print(json.dumps(record), file=file)
                count += 1
    return count


def state_with(state: Path, refs: list[str]) -> list[Path]:
    folder = AgentFolder(state, MAIN)
    folder.sessions.mkdir(parents=True)
    folder.index.write_text(json.dumps({ref: {"sessionId": f"s{n}"} for n, ref in enumerate(refs)}))
    return [folder.sessions / f"s{n}.jsonl" for n in range(len(refs))]


def parse_and_copy(path: Path) -> None:
    with path.open("rb") as file:
        for line in file:
            json.loads(line)
    shutil.copyfile(path, path.with_name("copy"))


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def edits(megabytes: int, result_words: int, rounds: int) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as state:
        (path,) = state_with(Path(state), [REF])
        count, editor = write_transcript(path, megabytes * 1_000_000, result_words), Editor(Path(state))
        operations: dict[str, Callable[[str], object]] = {
            "insert": lambda record_id: editor.insert(REF, "user", "A note.", "before", record_id),
            "edit": lambda record_id: editor.edit(REF, record_id, "Changed."),
            "delete": lambda record_id: editor.delete(REF, record_id),
        }
        for name, operation in operations.items():
            times = [
                (seconds(partial(parse_and_copy, path)), seconds(partial(operation, f"{(count // 8 + n) * 4:08x}")))
                for n in range(rounds)
            ]
            plain, ours = (statistics.median(each) for each in zip(*times, strict=True))
            yield Figure(
                f"Editor: {name}, {megabytes} MB in {count:,} records", ours, "s", plain, "a parse and copy", 3
            )


def listing(count: int) -> Figure:
    with tempfile.TemporaryDirectory() as state:
        first, *others = state_with(Path(state), [f"agent:main:{n}" for n in range(count)])
        write_transcript(first, 200_000, 300)
        for path in others:
            shutil.copyfile(first, path)
        catalogue = Editor(Path(state)).catalogue
        cold, warm = seconds(catalogue.listing), seconds(catalogue.listing)
        return Figure(f"Listing {count} sessions of 200 kB again", warm, "s", cold, "the first time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=50)
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()
    show(
        [*(each for words in (300, 5000) for each in edits(arguments.megabytes, words, arguments.rounds)), listing(500)]
    )
