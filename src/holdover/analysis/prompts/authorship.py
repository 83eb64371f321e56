"""Finds the sentences of a prompt that the user wrote, leaving out what they pasted."""

import re

_CHARS = 20_000
_FENCED = re.compile(r'(?ms)^[ \t]*(```|~~~|""").*?(?:^[ \t]*\1[ \t]*$|\Z)|```.*?```')
_TAGGED = re.compile(
    r"(?s)<(pasted\w*|log|logs|output|error|file|document|code|pre)\b[^<>]{0,200}>"
    r".*?(?:</\1\b[^<>]{0,80}>|\Z)"
)
_MACHINE_LINE = re.compile(
    r"""(?x)
      ^\s*(?:[>$#%❯⏺⎿│|{}\[<]|//|/\*|\+\+\+|---|===|@@|at\s\S+\s?\(|File\s"|Traceback|npm\s(?:WARN|ERR|warn|error|notice))
    | \d\d:\d\d:\d\d | ^\s*\d{4}-\d\d-\d\d
    | ^\W*(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL|FAIL|FAILED|PASS|E)\b
    | ^\s*(?:(?i:warning|error|hint|fatal|remote|usage|panic|deprecated)
        |help|note|\w+(?:Error|Exception|Warning))(?:\[\w+\])?:
    | ^\s*\S+\.\w+:\d+
    | [{;]\s*$
    """
)
_INTRODUCES_PASTE = re.compile(
    r"(?i)\b(?:logs?|output|errors?|trace(?:back)?|console|terminal|feedback|message|warning|comments?|review|e-?mail"
    r"|readme|docs?|page|ticket|issue|says?|said|wrote|prints?|printed|shows?|got|getting|see|seeing|fails?|pasted?)"
    r"\b[^.:!?\n]{0,40}:(?:\s|$)"
)
_STATES_RULE = re.compile(r"(?i)(?:always|never|from now on)\b(?! (?:get|see|fail)).*: *\S")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!etc\.)(?<!vs\.)(?<!\s\.)\s+|(?<=[。！？])")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d{1,2}[.)])\s+")


def own_sentences(prompt: str) -> list[str]:
    if len(prompt) > _CHARS:
        # What a person adds to a long paste stands before or after it.
        ending = _TAGGED.sub("\n", _FENCED.sub("\n", prompt)).rpartition("\n\n")[2]
        prompt = f"{prompt[: _CHARS // 10].rpartition(chr(10))[0]}\n\n{ending if len(ending) < 2000 else ''}"
    sentences: list[str] = []
    announced = False
    for paragraph in re.split(r"\n\s*\n", _TAGGED.sub("\n[\n", _FENCED.sub("\n[\n", prompt.replace("\r", "")))):
        lines, announced = _own_lines(paragraph.strip("\n").split("\n"), announced)
        for line in lines:
            sentences += filter(None, map(str.strip, _SENTENCE_END.split(_BULLET.sub("", line))))
    return sentences


def _own_lines(lines: list[str], pasted: bool) -> tuple[list[str], bool]:
    """Also says whether the paragraph ends by announcing a paste. `pasted` is whether the one before did."""
    machine = [n for n, line in enumerate(lines) if _MACHINE_LINE.search(line[:300]) or _is_indented_code(line)]
    own: list[str] = []
    for n, line in enumerate(lines):
        if machine and machine[0] <= n <= machine[-1]:
            # A fence shows where a paste ends. Otherwise it runs to the end of the paragraph.
            pasted = line != "[" and (pasted or n < len(lines) - 2)
        elif not pasted:
            introduction = None if _STATES_RULE.match(line) else _INTRODUCES_PASTE.search(line)
            own.append(line[: introduction.end()] if introduction else line)
            if introduction and not line[introduction.end() :].strip():
                if n == len(lines) - 1:
                    return own, True
                pasted = True
    return own, False


def _is_indented_code(line: str) -> bool:
    return line.startswith(("    ", "\t")) and not _BULLET.match(line)
