"""Finds the package's regular expressions, and texts on which one of them takes more than linear time.

A pattern is slow when a repeat reads a long stretch, the match then fails, and the stretch is read again. So each
repeat is given long stretches of what it accepts. A short trial picks out suspects. One is convicted only if a much
longer text uses up many times the CPU time that linear growth would need. A slow trial only raises that limit.
"""

import ast
import dataclasses
import importlib
import re
import signal
import time
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from re import _compiler, _parser
from typing import NamedTuple

import holdover

_TRIAL_CHARS, _TRIAL_LIMIT, _SUSPECT_SECONDS = 2000, 0.05, 0.001
# On a text 30 times as long, a linear pattern needs 30 times the time and a quadratic one 900. Each is allowed 240.
_GROWTH, _MARGIN, _LEAST_LIMIT = 30, 8, 0.5
_LONG_REPEAT = 5000
_FUNCTIONS = {"compile", "match", "fullmatch", "search", "sub", "subn", "split", "findall", "finditer"}
_ANCHORED = {"match", "fullmatch"}
_COMMON = "a0A \n"
_REPEATS = (_parser.MAX_REPEAT, _parser.MIN_REPEAT, _parser.POSSESSIVE_REPEAT)
_CHARACTERS = (_parser.LITERAL, _parser.NOT_LITERAL, _parser.IN, _parser.ANY)


class Use(NamedTuple):
    """A use is a pattern, the place where it stands and the method that is called on it."""

    place: str
    pattern: re.Pattern
    method: str
    """This is `match`, `fullmatch`, or `findall` for every method that searches."""


class Stretch(NamedTuple):
    """A stretch makes a text of any length from a start and a unit that is repeated."""

    start: str
    unit: str

    def text(self, length: int) -> str:
        return f"{self.start}{self.unit * (length // len(self.unit))}\x01\n\x01"


def uses() -> list[Use]:
    """Return each pattern that a module passes to `re` or holds, also within a table of rules."""
    root = Path(holdover.__file__).parent
    sources = {path: path.read_text("utf-8") for path in sorted(root.rglob("*.py"))}
    public = {name: used for name, used in _methods_by_name(sources.values()).items() if not name.startswith("_")}
    found = {}
    for path, source in sources.items():
        if "import re\n" not in source and "Rule(" not in source:
            continue
        name = ".".join(path.relative_to(root.parent).with_suffix("").parts).removesuffix(".__init__")
        names, methods = vars(importlib.import_module(name)), _methods_by_name([source]) | public
        for use in _uses_in(str(path.relative_to(root)), ast.parse(source), names, methods):
            found.setdefault((use.pattern, use.method), use)
    return list(found.values())


def slow_text(use: Use) -> Stretch | None:
    """Return a text on which the pattern takes more than linear time, if one is found."""
    run = getattr(use.pattern, use.method)
    for stretch in _stretches(use):
        trial = _cpu_seconds(run, _as_input(use, stretch.text(_TRIAL_CHARS)), _TRIAL_LIMIT)
        if trial < _SUSPECT_SECONDS:
            continue
        limit = max(trial * _GROWTH * _MARGIN, _LEAST_LIMIT)
        if _cpu_seconds(run, _as_input(use, stretch.text(_TRIAL_CHARS * _GROWTH)), limit) >= limit:
            return stretch
    return None


def _as_input(use: Use, text: str) -> str | bytes:
    return text.encode() if isinstance(use.pattern.pattern, bytes) else text


def _cpu_seconds(run, text, limit: float) -> float:
    """Return the CPU time that the call takes, or `limit` if it had to be interrupted."""

    def interrupt(*_):
        raise TimeoutError

    previous, began = signal.signal(signal.SIGVTALRM, interrupt), time.thread_time()
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, limit)
        run(text)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    except TimeoutError:
        return limit
    finally:
        signal.signal(signal.SIGVTALRM, previous)
    return time.thread_time() - began


def _methods_by_name(sources: Iterable[str]) -> dict[str, set[str]]:
    """Return the methods that are used on each name, as in `NAME.match` or `module.NAME.match`."""
    methods = {}
    for owner, method in re.findall(rf"\b(\w+)\.({'|'.join(_FUNCTIONS)})\b", "\n".join(sources)):
        methods.setdefault(owner, set()).add(method)
    return methods


def _uses_in(file: str, tree: ast.Module, names: dict, methods: dict[str, set[str]]) -> Iterator[Use]:
    held = set()
    for name, value in names.items():
        if name.startswith("__"):
            continue
        known = methods.get(name) if isinstance(value, re.Pattern) else None
        for pattern in _patterns_within(value):
            held.add(pattern.pattern)
            for method in sorted({each if each in _ANCHORED else "findall" for each in known or ["search"]}):
                yield Use(f"{file} {name}", pattern, method)
    for node in ast.walk(tree):
        function = node.func if isinstance(node, ast.Call) else None
        if not (isinstance(function, ast.Attribute) and ast.unparse(function.value) == "re"):
            continue
        if function.attr in _FUNCTIONS and (source := _value_of(node.args[0], names)) not in held:
            flags = [each for each in (*node.args, *(k.value for k in node.keywords)) if _is_flag(each)]
            pattern = re.compile(source, _value_of(flags[0], names) if flags else 0)
            yield Use(f"{file}:{node.lineno}", pattern, function.attr if function.attr in _ANCHORED else "findall")


def _is_flag(node: ast.expr) -> bool:
    return re.match(r"re\.[A-Z]", ast.unparse(node)) is not None


def _patterns_within(value, depth: int = 4) -> Iterator[re.Pattern]:
    if isinstance(value, re.Pattern):
        yield value
        return
    if isinstance(getattr(value, "pattern", None), str):
        yield re.compile(value.pattern)
    if isinstance(value, Mapping):
        value = [*value.keys(), *value.values()]
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = [getattr(value, field.name) for field in dataclasses.fields(value)]
    if depth and isinstance(value, list | tuple | set | frozenset):
        for item in value:
            yield from _patterns_within(item, depth - 1)


def _value_of(node: ast.expr, names: dict):
    """Evaluate an expression in its module. A word stands in for what is only known at run time."""
    if isinstance(node, ast.JoinedStr):
        parts = (part.value if isinstance(part, ast.FormattedValue) else part for part in node.values)
        return "".join(str(_value_of(part, names)) for part in parts)
    try:
        return eval(compile(ast.Expression(node), "<pattern>", "eval"), dict(names))
    except NameError:
        return "word"


def _stretches(use: Use) -> list[Stretch]:
    source = use.pattern.pattern
    tree = _parser.parse(source.decode("latin-1") if isinstance(source, bytes) else source, use.pattern.flags)
    stretches = {}
    for start, units in _repeats(tree, "", _COMMON + "".join(sorted(set(_marks(tree)) - set(_COMMON)))):
        for unit in filter(None, units):
            stretches[Stretch(start, unit)] = None
            stretches[Stretch(f"a{start}", unit)] = None
            # Many starts, each of which reads on to the end.
            stretches[Stretch("", start + unit)] = None
            stretches[Stretch(start, f"a{unit}")] = None
            stretches[Stretch("", f"{start}{unit}.")] = None
    return list(stretches)


def _parts(kind, value) -> list:
    """Return the sequences that are directly inside an element of a parsed pattern."""
    if kind is _parser.BRANCH:
        return value[1]
    if kind is _parser.ATOMIC_GROUP:
        return [value]
    if kind is _parser.GROUPREF_EXISTS:
        return [part for part in value[1:] if part]
    if kind in (*_REPEATS, _parser.SUBPATTERN, _parser.ASSERT, _parser.ASSERT_NOT):
        return [value[-1]]
    return []


def _marks(sequence) -> Iterator[str]:
    """Yield the characters other than letters and digits that a pattern names."""
    for kind, value in sequence:
        if kind is _parser.LITERAL and not chr(value).isalnum():
            yield chr(value)
        for part in [value] if kind is _parser.IN else _parts(kind, value):
            yield from _marks(part)


def _repeats(sequence, start: str, alphabet: str) -> Iterator[tuple[str, list[str]]]:
    """For each long repeat, yield a text that leads up to it, and texts that it repeats."""
    for kind, value in sequence:
        if kind in _REPEATS and value[1] > _LONG_REPEAT:
            yield start, _examples(value[2], alphabet)
        for part in _parts(kind, value):
            yield from _repeats(part, start, alphabet)
        start += _examples([(kind, value)], alphabet)[0]


def _examples(sequence, alphabet: str) -> list[str]:
    """Return a short text that a sequence matches, and then others that differ from it in one element."""
    choices = [_choices(kind, value, alphabet) for kind, value in sequence]
    first = [each[0] for each in choices]
    others = ("".join([*first[:at], other, *first[at + 1 :]]) for at, each in enumerate(choices) for other in each[1:])
    return list(dict.fromkeys(["".join(first), *others]))


def _choices(kind, value, alphabet: str) -> list[str]:
    if kind is _parser.LITERAL:
        return [chr(value)]
    if kind in _CHARACTERS:
        return _accepted(kind, tuple(value) if kind is _parser.IN else value, alphabet)
    if kind in (_parser.ASSERT, _parser.ASSERT_NOT):
        is_needed_before = kind is _parser.ASSERT and value[0] < 0
        return _examples(value[1], alphabet)[:1] if is_needed_before else [""]
    examples = [example for part in _parts(kind, value) for example in _examples(part, alphabet)]
    if kind in _REPEATS:
        return [example * value[0] for example in examples] if value[0] else ["", *examples]
    return examples or [""]


@cache
def _accepted(kind, value, alphabet: str) -> list[str]:
    """Return the characters of the alphabet that a set accepts, or else any one that it does."""
    one = _compiler.compile(_parser.SubPattern(_parser.State(), [(kind, value)]))
    return one.findall(alphabet) or [next(filter(one.match, map(chr, range(0x20000))), "")]
