"""Times the installed hook command beside `python -S -I -c pass`, and weighs the idle daemon.

The kinds take turns, so that the machine's load falls on all alike. A hook's time includes the shell that the
harness starts it with; the baseline has none.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections import defaultdict

import psutil
from trial import SOURCE, trial, write_transcript


def main(rounds: int) -> None:
    with trial() as home:
        project, past = home.folder / "shop", home.folder / "past.jsonl"
        project.mkdir()
        subprocess.run(["git", "init", "-q"], cwd=project, env=home.environment, check=True)
        write_transcript(past, "past", project, calls=1000)
        home.run("install")
        home.run("import", past)
        home.run("start")
        time.sleep(2)
        settings = json.loads((home.folder / ".claude/settings.json").read_text())
        hook = ["/bin/sh", "-c", settings["hooks"]["Stop"][0]["hooks"][0]["command"]]
        times: dict[str, list[float]] = defaultdict(list)

        def timed(name: str, command: list[str], **payload: object) -> bytes:
            data = json.dumps({"cwd": str(project), **payload}).encode()
            started = time.perf_counter()
            done = subprocess.run(command, input=data, env=home.environment, stdout=subprocess.PIPE, check=True)
            times[name].append(time.perf_counter() - started)
            return done.stdout

        for n in range(rounds):
            turn = {"session_id": "past", "prompt_id": f"turn{n}", "transcript_path": str(past)}
            call = {"tool_name": "Bash", "tool_input": {"command": "pytest"}, "tool_response": {"stdout": SOURCE}}
            timed("python -S -I -c pass", [sys.executable, "-S", "-I", "-c", "pass"])
            timed("prompt hook", hook, hook_event_name="UserPromptSubmit", prompt=f"Round part {n} to cents", **turn)
            timed("tool hook", hook, hook_event_name="PostToolUse", tool_use_id=f"new{n}", **call, **turn)
            for name, fields in (
                ("new", {"session_id": f"new{n}"}),
                ("after compaction", {"source": "compact", **turn}),
            ):
                brief = timed(f"session start, {name}", hook, hook_event_name="SessionStart", **fields)
                assert f"Round part {n} ".encode() in brief
        daemon = psutil.Process(home.settle()["pid"])
        print(f"{'':32}{'median ms':>10}{'ratio':>8}{'p95 ms':>8}")
        baseline = statistics.median(times["python -S -I -c pass"])
        for name, samples in times.items():
            median, slow = statistics.median(samples), statistics.quantiles(samples, n=20)[-1]
            print(f"{name:32}{median * 1000:10.1f}{median / baseline:8.2f}{slow * 1000:8.1f}")
        print(f"idle daemon afterwards: {daemon.memory_info().rss / 1e6:.0f} MB resident")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    main(parser.parse_args().rounds)
