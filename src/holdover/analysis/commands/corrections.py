"""Pairs a mistake with the command that then worked, and words the two in a line."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby

from holdover.analysis.commands import purpose
from holdover.analysis.commands.checks import check_kind, is_check
from holdover.analysis.commands.mistakes import MISSING_PATH, Mistake, key_of
from holdover.analysis.commands.output import lines_of
from holdover.analysis.commands.parse import SimpleCommand, parse
from holdover.analysis.commands.project_commands import NARROWED
from holdover.analysis.commands.result import Call
from holdover.analysis.rules import Rule
from holdover.text.quoting import clip, relative

ASKS_FOR_HELP = Rule(
    "asks-for-help",
    r" (?:--help|help|--version|--dry-run)(?: |$)|^(?:which|type|man|command -v) ",
    ("gh pr --help", "which bun"),
    ("gh pr view",),
)
SUPPLIES_VARIABLES = Rule(
    "supplies-variables",
    r"^(?:doppler|dotenvx?|direnv|infisical|op|aws-vault)$|^--env-file",
    ("doppler", "--env-file=.env"),
    ("timeout",),
)
INTERPRETER = Rule("interpreter", r"^(?:python[\d.]*|node|ruby|(?:ba|z)?sh)$", ("python3", "bash"), ("pytest",))
SUBCOMMAND = Rule("subcommand", r"^[a-z][a-z:-]*$", ("checkout", "test:ci"), ("--stat", "src/a.py"))
OF_ONE_USE = Rule(
    "scratch-file-or-inline-script",
    r"""(?s)^(?:\S{0,40}=)?/tmp/|^['"].{48}""",
    ("/tmp/try.go", "'.[] | select(.user.login == \"ann\") | {id, body, path, line}'"),
    ("'*.ts'", "src/tmp/a.go"),
)
QUOTED_GLOB = Rule("quoted-glob", r"""['"][^'"*?\[]{0,200}[*?\[]""", ("--include='*.ts'", '"app/[id]"'), ("*.ts",))

_TRIES = 4
"""How many commands after a mistake may be its correction."""
_ALIKE, _NEARLY_THE_SAME = 0.5, 0.75
_SMALL_CHANGE = 4
_COMMAND_CHARS = 70
_WORD_CHARS = 48
_ERROR_CHARS = 100
_MAX_WORDS = 80
_SHOWN_DIFFERENCES = 7
_INCIDENTAL = ("cd", "echo", "head", "tail", "true", "sleep")
_TYPED_WORD = re.compile(r"""(?:[^\s'"]|'[^']*'|"[^"]*"|['"])+""")


@dataclass(frozen=True, slots=True)
class Correction:
    """A mistake, and the calls that got past it."""

    mistake: Mistake
    calls: tuple[Call, ...]
    text: str
    """The failing form, the error and the form that works."""
    change: tuple[str, ...]
    """The words or the steps that made the difference."""
    marks: tuple[str, ...] = ()
    """The words by which the failing form is known. It is empty if the form itself was not at fault."""
    added: tuple[str, ...] = ()
    """The words that only the working form has."""

    @property
    def key(self) -> str:
        """Return what is the same whenever the mistake is corrected in this way."""
        return key_of(self.mistake.key, *self.change)

    @property
    def size(self) -> int:
        """Return how much was changed. The smaller a change, the surer it is what helped."""
        return len(self.change)


def correction_of(mistake: Mistake, later: Sequence[Call], roots: tuple[str, ...]) -> Correction | None:
    """Return the first of the later calls that does what the mistaken one was meant to do."""
    if mistake.lacks_variable:
        return next(filter(None, (_with_variables(mistake, call, roots) for call in later)), None)
    set_up: list[Call] = []
    tries = 0
    for call in later:
        tries += bool(call.command)
        # After an edit, the same command may pass for another reason.
        if tries > _TRIES or (call.changed and call.changes_code and not mistake.is_certain):
            break
        if call.command == mistake.call.command and _ran_without_error(mistake, call):
            return _run_elsewhere(mistake, call, roots) or _after_set_up(mistake, set_up, call, roots)
        if not _got_past(mistake, call):
            continue
        if not set_up and (found := _retyped(mistake, call, roots)):
            return found
        if call.passed and purpose.SETS_UP[0].matches(call.command):
            set_up.append(call)
    return None


def has_form(call: Call, marks: Sequence[str], added: Sequence[str]) -> bool:
    """Return whether a call ran the failing form that these words describe, in a way that would show its failure."""
    commands = parse(call.tool.command)
    if not marks or any(command.followed_by not in ("&&", "") for command in commands):
        return False
    return any(
        words[:2] == list(marks[:2]) and set(marks) <= set(words) and not (added and set(added) <= set(words))
        for words in map(_typed, commands)
    )


def _got_past(mistake: Mistake, call: Call) -> bool:
    if not call.command or call.failed or call.tool.outcome != "ok" or ASKS_FOR_HELP.matches(call.command):
        return False
    return mistake.error not in lines_of(call.tool.output)


def _ran_without_error(mistake: Mistake, call: Call) -> bool:
    """Return whether a command worked this time. A check that could not start has worked if it now finds faults."""
    has_started = mistake.call.result.never_ran and bool(call.result.failing_checks)
    return has_started or _got_past(mistake, call)


def _retyped(mistake: Mistake, call: Call, roots: tuple[str, ...]) -> Correction | None:
    """Return the correction if the call is the failed command with a part of it put differently."""
    before, after = parse(mistake.call.tool.command), parse(call.tool.command)
    gone, come = _only_in(before, after), _only_in(after, before)
    blamed = [command for command in gone if mistake.error.startswith(f"{command.program}: ")]
    if not (gone and come) or MISSING_PATH.matches(mistake.error):
        return None
    pairs = [
        (_pipeline(wrong, before), _pipeline(right, after), wrong, right)
        for wrong in blamed or gone[:1]
        for right in come
    ]
    failing, working, wrong, right = max(pairs, key=lambda pair: _likeness(pair[0], pair[1]))
    if (
        _likeness(failing, working) < _ALIKE
        or wrong.folder != right.folder
        or not _keeps_purpose(mistake, wrong, right)
    ):
        return None
    typed, retyped = _typed(wrong), _typed(right)
    marks = [word for n, word in enumerate(typed) if n < 2 or word not in retyped or f"'{word}'" in mistake.error]
    added = [word for word in retyped if word not in typed]
    dropped = [word for word in typed if word not in retyped]
    is_rewritten = len(dropped) + len(added) > _SMALL_CHANGE and _likeness(failing, working) < _NEARLY_THE_SAME
    if is_rewritten or not _teaches(mistake, dropped, added):
        return None
    text = _line_of_forms(mistake, failing, working, roots)
    return Correction(mistake, (call,), text, (*dropped, *added), tuple(marks), tuple(added))


def _teaches(mistake: Mistake, dropped: Sequence[str], added: Sequence[str]) -> bool:
    """Return false if the changed words are of use only that once, or pass by avoiding the matter."""
    if added and any(map(OF_ONE_USE.matches, (*dropped, *added))):
        return False
    if "no matches found" in mistake.error:
        return any(map(QUOTED_GLOB.matches, added))
    # A check that ran and failed may pass only because less of it was run.
    return not (mistake.call.result.failing_checks and NARROWED.matches(f" {' '.join(added)}"))


def _keeps_purpose(mistake: Mistake, wrong: SimpleCommand, right: SimpleCommand) -> bool:
    """Return false where the agent went on to something else, as from `npm run lint` to `npm run build`."""
    if is_check(wrong) and is_check(right):
        return check_kind(wrong) == check_kind(right)
    if right.program in wrong.words[1:] and set(right.words) <= set(wrong.words):
        return True  # Only a wrapper was left out.
    # The program and its subcommands stay, unless the error blames them.
    names = [wrong.program, *filter(SUBCOMMAND.matches, wrong.words[1:3])]
    staying = {right.program, *right.wrappers, *right.words}
    blamed = set(re.findall(r"[\w.-]+", mistake.error))
    return all(name in staying or name in blamed for name in names) and (
        wrong.program in staying or mistake.is_quirk or "not found" in mistake.error
    )


def _run_elsewhere(mistake: Mistake, call: Call, roots: tuple[str, ...]) -> Correction | None:
    """Return the correction if the same command worked after a `cd`."""
    first = parse(call.tool.command)[0]
    if first.program != "cd" or first.text == parse(mistake.call.tool.command)[0].text:
        return None
    folder = call.result.folder.rstrip("/")
    place = "the project's root" if folder in roots else f"`{relative(folder, roots)}`"
    text = _line(mistake, _whole(call, roots), f"it runs from {place}", roots)
    return Correction(mistake, (call,), text, (place,))


def _after_set_up(mistake: Mistake, set_up: Sequence[Call], call: Call, roots: tuple[str, ...]) -> Correction | None:
    if not set_up:
        return None
    steps = " and ".join(dict.fromkeys(f"`{_whole(step, roots)}`" for step in set_up))
    text = _line(mistake, _whole(call, roots), f"it works after {steps}", roots)
    return Correction(mistake, (*set_up, call), text, tuple(step.command for step in set_up))


def _with_variables(mistake: Mistake, call: Call, roots: tuple[str, ...]) -> Correction | None:
    """Return the correction if the call runs the same program, and gives it the variables that it lacked."""
    if not call.passed or not _got_past(mistake, call):
        return None
    for wrong in parse(mistake.call.tool.command):
        for right in parse(call.tool.command):
            added = [word for word in _typed(right) if word not in _typed(wrong)]
            supplies = any(
                SUPPLIES_VARIABLES.matches(word) or ("=" in word and word.partition("=")[0] in mistake.error.split())
                for word in added
            )
            if supplies and wrong.program not in _INCIDENTAL and " ".join(wrong.words[:2]) in right.text:
                text = _line_of_forms(mistake, _typed(wrong), _typed(right), roots)
                return Correction(mistake, (call,), text, tuple(added))
    return None


def _line_of_forms(mistake: Mistake, failing: Sequence[str], working: Sequence[str], roots: tuple[str, ...]) -> str:
    # A quirk is told in other projects too, where this one's files mean nothing.
    chars = 0 if mistake.is_quirk else _COMMAND_CHARS
    remedy = f"`{_shortened(working, failing, roots, chars)}` works"
    dropped = " ".join(word for word in failing if word not in working)
    if "…" in remedy and dropped and set(working) <= set(failing):
        remedy = f"it works without `{clip(_without_roots(dropped, roots), _COMMAND_CHARS)}`"
    return _line(mistake, _shortened(failing, working, roots, chars), remedy, roots)


def _line(mistake: Mistake, failing: str, remedy: str, roots: tuple[str, ...]) -> str:
    return f'`{failing}` fails with "{clip(_without_roots(mistake.error, roots), _ERROR_CHARS)}"; {remedy}'


def _only_in(commands: Sequence[SimpleCommand], others: Sequence[SimpleCommand]) -> list[SimpleCommand]:
    texts = {other.text for other in others}
    return [each for each in commands if each.words and each.text not in texts and each.program not in _INCIDENTAL]


def _typed(command: SimpleCommand) -> list[str]:
    """Return a command's words with their quotes, which may be all that a correction changes."""
    return _TYPED_WORD.findall(command.text)[:_MAX_WORDS]


def _pipeline(command: SimpleCommand, commands: Sequence[SimpleCommand]) -> list[str]:
    """Return the words of a command, after those of the commands that feed it."""
    index = commands.index(command)
    words = _typed(command)
    while index and commands[index].preceded_by == "|" and len(words) < _MAX_WORDS:
        index -= 1
        words = [*_typed(commands[index]), "|", *words]
    return words


def _likeness(one: Sequence[str], other: Sequence[str]) -> float:
    """Compare two commands by their words, whatever their quotes."""
    unquoted = [[word.replace('"', "").replace("'", "") for word in words] for words in (one, other)]
    return SequenceMatcher(None, unquoted[0], unquoted[1], autojunk=False).ratio()


def _whole(call: Call, roots: tuple[str, ...]) -> str:
    return clip(_without_roots(call.command, roots), _COMMAND_CHARS)


def _shortened(words: Sequence[str], other: Sequence[str], roots: tuple[str, ...], chars: int) -> str:
    """Word a command. Of a long one, only the start and what differs from the other command remain."""
    shown = [_shortened_word(_without_roots(word, roots)) for word in words]
    if len(" ".join(shown)) <= chars:
        return " ".join(shown)
    differing = [n for n, word in enumerate(words) if word not in other][:_SHOWN_DIFFERENCES]
    plain = [n for n, word in enumerate(words) if word == "|" or word.isalpha()][:_SHOWN_DIFFERENCES]
    kept = {0, *differing, *plain}
    if INTERPRETER.matches(words[0]):
        kept.add(1)
    runs = groupby(enumerate(shown), lambda each: each[0] in kept)
    return " ".join(" ".join(word for _, word in run) if is_kept else "…" for is_kept, run in runs)


def _shortened_word(word: str) -> str:
    is_long_path = len(word) > _WORD_CHARS and "/" in word.rstrip("/") and " " not in word
    return clip(f"…/{word.rstrip('/').rpartition('/')[2]}" if is_long_path else word, _WORD_CHARS)


def _without_roots(text: str, roots: tuple[str, ...]) -> str:
    for root in filter(None, roots):
        text = re.sub(rf"{re.escape(root)}(?![\w.-])", "<project>", text.replace(f"{root}/", ""))
    return text
