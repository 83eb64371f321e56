"""Measures how many characters a session gets on each occasion, after each of a project's latest sessions."""

from collections.abc import Iterator
from datetime import timedelta
from statistics import median

from evaluation import timeline, transcripts
from evaluation.figures import Observation
from evaluation.run import Run
from evaluation.session import Session

SESSIONS = 8
NIGHT = timedelta(hours=12)


def measure(run: Run) -> Iterator[Observation]:
    for project, paths in run.data.transcripts("projects", "transcripts").items():
        with run.sandbox() as sandbox:
            folder = sandbox.repository(project)
            for path in transcripts.in_order(paths)[-(run.data.limit or SESSIONS) :]:
                rows = transcripts.read_rows(path, folder)
                if not (key := timeline.session_key(rows)):
                    continue
                times = transcripts.times_in(rows)
                sandbox.clock.advance(NIGHT + (max(times) - min(times)))
                sandbox.command("import", transcripts.write_session(sandbox, folder, key, rows, transcripts.JUST_NOW))
                newcomer = Session(sandbox, folder)
                opening = newcomer.start()
                texts = {"new session": opening, "going on": f"{opening}\n{newcomer.say('continue')}".strip()}
                newcomer.end()
                texts["compaction"] = Session(sandbox, folder, key).start("compact")
                for occasion, text in texts.items():
                    yield Observation(project, f"chars: {occasion}", len(text), median)
                    run.show(f"{project} {path.name}, {occasion}", text)
