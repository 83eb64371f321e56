"""The commands that really build, test and lint a project: those that have passed most often of late."""

import hashlib
import re
from collections import Counter

from holdover.analysis.commands import shell
from holdover.analysis.commands.result import Call
from holdover.forgetting import relearn
from holdover.learning.writer import DerivedWriter, uid_for
from holdover.store import memories
from holdover.store.memories import KNOW_HOW
from holdover.store.schema import findings
from holdover.text.quoting import escape, relative

_RECENT_RUNS = 30
_RUNNER = (
    r"(?:env )?(?:[A-Z_]+=\S+ )*(?:(?:uv|poetry|pipenv|pdm|hatch) run |(?:npx|bunx|bundle exec"
    r"|(?:pnpm|yarn)(?: exec)?) "
    r"|\S*python[\d.]* (?:-[A-Za-z] )*?-m |\S*/)?"
)
_TASKS = (
    r"(?:make|just|task|rake|mise(?: run)?|(?:npm|pnpm|yarn|bun)(?: run)?|go|cargo|dotnet|mvnw?|gradlew?|swift|mix|deno"
    r"|zig|bazel|python[\d.]* manage\.py) (?:-\S+ )*"
)
_PURPOSES = {
    "Test": rf"(?:pytest|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest"
    rf"|(?:run_)?tests?\.sh|{_TASKS}test[\w:-]*)",
    "Lint": rf"(?:ruff check|flake8|pylint|eslint|golangci-lint run|biome (?:check|lint)|rubocop"
    rf"|{_TASKS}(?:lint[\w:-]*|clippy|vet))",
    "Type-check": rf"(?:mypy|pyright|tsc(?=.* --noEmit)|{_TASKS}type-?check)",
    "Check": rf"{_TASKS}(?:check|verify)",
    "Build": rf"(?:make$|cmake --build|tsc|build|{_TASKS}(?:build[\w:-]*|compile|package))",
}
_PATTERNS = {purpose: re.compile(rf"\A{_RUNNER}{pattern}(?= |$)") for purpose, pattern in _PURPOSES.items()}
_NARROWED = re.compile(
    r" (?:-k|-t|-u|-run|-Dtest|--update"
    r"|--filter|--grep|--watch|--lf|--fix)\b|::|\w\.(?:py|go|rs|rb|[jt]sx?)\b| \S[^\s/]*/\S+/\w|[<>$]"
)
_EVERYTHING = re.compile(r"\.|\./\.\.\.|(?:\./)?(?:tests?|spec|src)/?|run|discover|auto|\d+")
_NEEDED_FIRST = re.compile(r"(?:cd |source |\. |export )")


def commands(call: Call, roots: tuple[str, ...]) -> dict[str, str]:
    """By purpose: those of its parts that cover the whole project, with what has to be run before them."""
    line = call.tool.command.strip().replace(" 2>&1", "")
    line = line[1:-1] if line.startswith("(") and line.endswith(")") else line
    # After `;` or `||`, and behind a filter, a failure would not have shown.
    if not call.passed or len(line) > 300 or re.search(r"[;\n]|\|(?! ?(?:head|tail)\b)|&$", line):
        return {}
    if "|" in line and shell.never_ran(None, call.tool.output):
        return {}
    found, first, cwd = {}, [], call.event.cwd
    if cwd and cwd not in roots:
        first.append(f"cd {relative(cwd, roots)}")
    for part in (part.partition("|")[0].strip() for part in line.split("&&")):
        if part.startswith("cd ") and part[3:].strip("'\"").startswith(("/", "~")):
            folder = part[3:].strip("'\"").rstrip("/")
            first = [] if folder in roots else [f"cd {relative(folder, roots)}"]
        elif _NEEDED_FIRST.match(part):
            first.append(part)
        elif not any(each.startswith(("cd /", "cd ~", "cd ..")) for each in first):
            purpose, known = next(
                ((name, m) for name, each in _PATTERNS.items() if (m := each.match(part))), ("", None)
            )
            if known and _is_whole(purpose, part[known.end() :]) and shell.checks_in(part):
                found[purpose] = " && ".join([*first, part])
    return found


def _is_whole(purpose: str, arguments: str) -> bool:
    """A bare word after a test runner picks some tests."""
    named = [word for word in arguments.split() if not word.startswith("-") and not _EVERYTHING.fullmatch(word)]
    return not _NARROWED.search(arguments) and not (purpose == "Test" and named)


def learn(writer: DerivedWriter, call: Call) -> None:
    for purpose, command in commands(call, writer.session.roots).items() if writer.session.project_id else ():
        kind, key = purpose.lower(), hashlib.blake2b(command.encode(), digest_size=10).hexdigest()
        writer.find(call.event, kind, key)
        recent = writer.connection.execute(writer.findings(findings.c.kind == kind).limit(_RECENT_RUNS)).all()
        counts = Counter[str]()
        for age, row in enumerate(recent):
            counts[row.key] += round(1000 * 0.9**age)
        uid = uid_for(KNOW_HOW, writer.project_uid, writer.session.agent, purpose)
        uid = relearn.current_uid(writer.connection, uid)
        content, old = f"{purpose} with `{escape(command)}`", memories.named(writer.connection, uid)
        if counts.most_common(1)[0][0] == key and (old is None or old.content != content):
            fields = {"type": "procedure", "source_type": KNOW_HOW, "importance": 0.85}
            writer.keep(writer.draft(uid, content, call.event.at, **fields), [call.event])
