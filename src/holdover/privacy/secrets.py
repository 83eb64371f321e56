"""Finds credentials by their shape, or by the name that they are assigned to.

Every pattern starts at a literal and has bounded or possessive repeats, so that redaction takes linear time.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

REDACTED = "[REDACTED]"

_REFERENCE = re.compile(
    r"\\?\$[A-Z_]+[A-Z0-9_]*(?![a-z])|\$[a-z_]+$|\\?\$[{(]|\$\d$|\{\{|#?\{[^{}]*\}$|<[^<>]*>?$|%\(?\w*\)?[sv%]$"
    r"|\[REDACTED|[*x.…]+$|(?i:your[-_ ])"
)


def _is_literal(value: str) -> bool:
    return bool(value) and not _REFERENCE.match(value)


def _looks_generated(value: str) -> bool:
    """Tells `Bearer 3fa9Kx…` from `Bearer authentication`."""
    humps = len(re.findall(r"[a-z][A-Z]", value[:200]))
    return _is_literal(value) and (any(c.isdigit() for c in value) or value.endswith("=") or humps * 6 > len(value))


def _is_long_or_generated(value: str) -> bool:
    return len(value) >= 24 or _looks_generated(value)


class Rule(NamedTuple):
    name: str
    hints: tuple[str, ...]
    """The pattern runs only on text that holds one of these, in lower case."""
    pattern: str
    """Its group `s` is the secret; without one, the whole match."""
    example: str
    accept: Callable[[str], bool] = _is_literal


_X = "a1B2c3D4e5"
_START = r"(?<![A-Za-z0-9])"
_KEY_LABEL = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"

RULES = (
    Rule("Holdover token", ("hov_",), rf"{_START}hov_[0-9a-f]{{48}}", "hov_" + "a1b2c3" * 8),
    Rule(
        "private key",
        ("private key",),
        # Key material must follow, or code that only names the header would lose its tail.
        rf"-----BEGIN{_KEY_LABEL}(?=[\s\S]{{0,200}}?[A-Za-z0-9+/]{{16}}|[\s\S]{{1,200}}?-----END)"
        rf"[\s\S]*?(?:-----END{_KEY_LABEL}|\Z)",
        f"-----BEGIN RSA PRIVATE KEY-----\n{_X * 6}\n-----END RSA PRIVATE KEY-----",
    ),
    Rule(
        "end of a private key",
        ("private key",),
        rf"(?m)^(?=[ \t\d:+→-]{{0,12}}[A-Za-z0-9+/=]{{16}})"
        rf"(?:[ \t\d:+→-]{{0,12}}[A-Za-z0-9+/=]{{4,80}}+\r?\n){{1,120}}+"
        rf"[ \t\d:+→]{{0,12}}-?-----END{_KEY_LABEL}",
        f"{_X * 6}\n-----END PRIVATE KEY-----",
    ),
    Rule("Anthropic", ("sk-ant-",), r"sk-ant-[\w-]{12,}+", f"sk-ant-api03-{_X * 4}"),
    Rule("OpenAI and alike", ("sk-",), r"(?<![\w-])sk-[\w-]{20,}+", f"sk-proj-{_X * 4}", lambda s: _is_key_like(s[3:])),
    Rule("Stripe", ("k_live_", "k_test_", "whsec_"), r"(?:[sr]k_(?:live|test)|whsec)_\w{12,}+", f"sk_live_{_X * 3}"),
    Rule(
        "GitHub",
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
        r"gh[pousr]_[A-Za-z0-9]{20,}+|github_pat_\w{20,}+",
        f"ghp_{_X * 4}",
    ),
    Rule("GitLab", ("glpat-", "glrt-", "gldt-"), r"gl(?:pat|rt|dt)-[\w-]{16,}+", f"glpat-{_X * 2}"),
    Rule("AWS", ("akia", "asia"), _START + r"A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])", "AKIA" + "A1B2" * 4),
    Rule("Google", ("aiza", "ya29.", "gocspx-"), r"(?:AIza|ya29\.|GOCSPX-)[\w-]{24,}+", f"AIza{_X * 4}"),
    Rule("Slack", ("xox", "xapp-"), r"(?:xox[a-z]|xapp)-[A-Za-z0-9-]{10,}+", f"xoxb-{_X * 3}"),
    Rule(
        "webhook",
        ("hooks.slack.com", "/api/webhooks/"),
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<s>[\w/-]{20,}+)",
        f"https://hooks.slack.com/services/T0/B0/{_X * 2}",
    ),
    Rule(
        "prefixed token",
        ("npm_", "hf_", "gsk_", "xai-", "pplx-", "r8_", "dop_v1_", "shpat_", "lin_api_", "ntn_", "sbp_"),
        _START + r"(?:npm_|hf_|gsk_|xai-|pplx-|r8_|dop_v1_|shpat_|lin_api_|ntn_|sbp_)[A-Za-z0-9]{28,}+",
        f"npm_{_X * 4}",
    ),
    Rule("PyPI", ("pypi-age",), r"pypi-AgE[\w-]{20,}+", f"pypi-AgE{_X * 5}"),
    Rule("SendGrid", ("sg.",), r"(?<![\w-])SG\.[\w-]{16,}+\.[\w-]{16,}+", f"SG.{_X * 2}.{_X * 4}"),
    Rule("age", ("age-secret-key-",), r"AGE-SECRET-KEY-[A-Z0-9]{20,}+", "AGE-SECRET-KEY-" + "A1B2" * 9),
    Rule("JWT", ("eyj",), r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{3,}+\.[\w-]*+", f"eyJ{_X}.eyJ{_X}.{_X}"),
    Rule(
        "Authorization header",
        ("authorization",),
        r"""(?i)authorization\\?["']?\]?[ \t]{0,4}[:=,][ \t]{0,4}\\?["'`]?(?:bearer|basic|token|bot|apikey)[ \t]{1,4}"""
        r"(?!tokens?\b|credentials\b)(?P<s>[\w.~+/=-]{6,}+)",
        "Authorization: Basic dXNlcjpwYXNz",
    ),
    Rule(
        "bearer", ("bearer",), r"(?i)bearer[ \t]{1,4}(?P<s>[\w.~+/=-]{10,}+)", f"Bearer {_X * 2}", _is_long_or_generated
    ),
    Rule(
        "basic",
        ("basic ",),
        r"Basic (?P<s>[A-Za-z0-9+/]{12,}+={0,2})(?![\w-])",
        "Basic dXNlcjpodW50ZXIy",
        _looks_generated,
    ),
    Rule(
        "cookie",
        ("cookie:",),
        r"""(?i)cookie: ?[\w.-]{1,60}=(?P<s>[^\r\n"']{8,}+)""",
        f"Cookie: session={_X * 2}",
    ),
    Rule(
        "password in a URL",
        ("://",),
        r"""://[^\s/:"'<>\[]{0,100}:(?!\d{1,5}(?:[/?#,]|\s|$))(?P<s>[^\s"'<>]{1,200})@(?=[\w\[$({])""",
        "postgres://app:hunter2@db/shop",
    ),
    Rule(
        "curl user",
        ("curl",),
        r"""curl [^\n|;]{0,300}?(?<= )(?:-u ?|--user[ =])["']?[^\s:"']{1,100}:(?P<s>[^\s"']{1,200})""",
        "curl -u admin:hunter2 localhost",
    ),
    Rule(
        "password flag",
        ("mysql", "mariadb", "sshpass", "docker login", "redis-cli"),
        r"(?:(?:mysql\w{0,8}|mariadb) [^\n|;&]{0,200}?(?<= )-p|(?:sshpass|docker login) [^\n|;&]{0,200}?(?<= )-p ?"
        r"""|redis-cli [^\n|;&]{0,200}?(?<= )-a )["']?(?P<s>[^\s"']{3,200})""",
        "mysql -u root -phunter2 shop",
    ),
    Rule(
        "long flag",
        ("--pass", "-token ", "-secret ", "--api-key "),
        r"""--(?:password|passphrase|(?:[a-z]{1,12}-)?(?:token|secret)|api-key) ["']?(?P<s>[^\s"'-][^\s"']{3,500})""",
        "deploy --password hunter2",
        _looks_generated,
    ),
    Rule(
        "password in prose",
        ("password is", "passphrase is", "key is", "token is", "secret is"),
        r"""(?i)(?:password|passphrase|api key|token|secret) is:? ["'`]?(?P<s>[^\s"'`]{5,200}[^\s"'`.,;)])""",
        "the password is hunter2",
        _looks_generated,
    ),
)


def _is_key_like(value: str) -> bool:
    """Tells a key from a long slug such as `sk-learn-compatible-estimators`."""
    return any(len(part) >= 16 or _looks_generated(part) for part in value.split("-"))


_HINTS = [(hint, rule) for rule in RULES for hint in rule.hints]
# Each of the names below ends in one of these, or nearly. Looking for that is ten times as quick as for the names.
_NAME_HINTS = {
    hint: re.compile(rf"""{hint}[\w-]{{0,6}}[\\"'\]]{{0,3}}[ \t]{{0,20}}[:=]""")
    for hint in ("pass", "pwd", "secret", "token", "key", "credential")
}
_NAME = (
    r"pass(?:word|wd|phrase)?|pwd|secret(?:[_-]?key(?:[_-]?base)?)?|token|credentials?"
    r"|(?:api|access|private|auth|signing|encryption|master|account|license|service|app|session)[_-]?key"
)
_SECRET_NAME = re.compile(rf"(?i)(?:{_NAME})$")
_ASSIGNMENT = re.compile(
    rf"""(?i:{_NAME})(?:\\?["']\]?)?(?::[ ]?(?:str|string|String)(?=[ ]?=))?"""
    r"""(?P<op>[ \t]{0,20}(?::=|=>|=(?!=)|:(?!:))[ \t]{0,20})"""
    r"""(?:[bfr]?(?P<q>\\?["'`])(?P<quoted>(?:(?!(?P=q))(?:\\.|[^\n])){0,4000}+)|(?P<bare>[^\s"'`]{1,4000}+))"""
)
_NAME_BEFORE = re.compile(r"[\w.-]{0,60}$")
_CODE = re.compile(r"[&*!]?[A-Za-z_][\w?!]*(?:(?:\.|::|->)[A-Za-z_][\w?!]*)*(?:[(\[<{]|$)")
_NOT_SECRET = re.compile(
    r"(?i)(?:true|false|null|none|nil|undefined|yes|no|on|off|str|string|bytes|bool|boolean|int|number|any|text|await"
    r"|new|required|optional|include|omit|same-origin|read|write|invalid|missing|expected|unknown|object)$"
)
_NAMES_ITSELF = re.compile(
    r"(?i)(?:[a-z_ .:-]*[_ .-])?(?:pass(?:word|wd)?|pwd|secret|token|key)s?(?:[_ .:-][a-z_ .:-]*)?$"
)


def redact(text: str) -> str:
    lower = text.lower()
    for rule in dict.fromkeys([rule for hint, rule in _HINTS if hint in lower]):
        text = _apply(rule, text)
    if any(hint in lower and assigned.search(lower) for hint, assigned in _NAME_HINTS.items()):
        text = _ASSIGNMENT.sub(_redact_assignment, text)
    return text


def is_secret_field(name: str, value: str) -> bool:
    """For a JSON member, which is an assignment without the syntax."""
    found = _SECRET_NAME.search(name[-60:])
    return found is not None and _is_secret(name[-60:], found[0], value, quoted=True)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


def _apply(rule: Rule, text: str) -> str:
    pattern = _compiled(rule.pattern)
    group = pattern.groupindex.get("s", 0)
    return pattern.sub(lambda m: _blank(m, *m.span(group)) if rule.accept(m[group]) else m[0], text)


def _blank(match: re.Match[str], start: int, end: int) -> str:
    return match.string[match.start() : start] + REDACTED + match.string[end : match.end()]


def _redact_assignment(match: re.Match[str], nested: bool = False) -> str:
    word = re.split(r"[^\w-]", match[0][:40], maxsplit=1)[0]
    before = _NAME_BEFORE.search(match.string[max(0, match.start() - 60) : match.start()])
    name = (before[0] if before else "") + word
    group = "quoted" if match["q"] else "bare"
    value, start = match[group], match.start(group)
    tight = match["op"] == "="
    if not match["q"]:
        # In `f(password=pw, user=u)` and `?token=abc&page=2` the value ends before the run of characters does.
        value = re.split(r"[&;,](?=\w+=)|\\n", value, maxsplit=1)[0].rstrip(",;)]}\\")
    listed = match.string[start + len(value) : start + len(value) + 1] in tuple(",;)}")
    shell = tight and (name.isupper() or name.startswith("-"))
    if _is_secret(name, word, value, quoted=bool(match["q"]), shell=shell, listed=listed):
        head, rest = match.string[match.start() : start] + REDACTED, match.string[start + len(value) : match.end()]
    else:
        head, rest = match.string[match.start() : start], match[group]
    if nested:
        return head + rest
    # What this match ran over may hold further assignments: `token=$T&password=x`.
    return head + _INNER.sub(lambda inner: _redact_assignment(inner, nested=True), rest)


_INNER = re.compile(_ASSIGNMENT.pattern.replace(r"""[^\s"'`]{1,4000}+""", r"""[^\s"'`&;,]{1,4000}+"""))


def _is_secret(name: str, word: str, value: str, *, quoted: bool, shell: bool = False, listed: bool = False) -> bool:
    """Whether `value`, assigned to `name` (which ends in `word`), is a credential and not ordinary code."""
    word = word.lower()
    abbreviated = word in ("pass", "pwd") and not re.search(r"(?i:[_.-](?:pass|pwd))$|^Pwd$", name)
    if abbreviated and not (name in ("pass", "pwd") and _looks_generated(value)):
        return False  # `PASS: TestName`, `bypass=1`, `OLDPWD=/tmp`
    if not _is_literal(value) or _NOT_SECRET.match(value) or (value.startswith(("/", "./", "~/")) and word == "pwd"):
        return False
    password = word.startswith(("pass", "pwd"))
    if re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+", value):
        return False  # the name of a variable
    if quoted:
        if not password and (len(value) < 6 or " " in value):
            return False
        return not _NAMES_ITSELF.match(value[:80]) or value.count("-") > 1
    is_call = _CODE.match(value) and re.search(r"[(\[<{]|::|->", value)
    if (is_call and not (shell and re.match(r"[A-Za-z]*\d", value))) or value[0] in "([{|>":
        return False
    if re.fullmatch(r"[A-Za-z_]+(?:[?!]?\.[A-Za-z_]+\d{0,2})+!?", value):
        return False  # an attribute
    if shell:
        return password or len(value) >= 6
    if re.fullmatch(r"[&*!]{0,2}[A-Za-z_]+", value):
        plain_word = value.isalpha() and value.islower() and not _NAMES_ITSELF.match(value)
        return not listed and (
            (password and plain_word and len(value) >= 6) or (len(value) >= 20 and _looks_generated(value))
        )
    return len(value) >= (4 if password else 8) and not re.fullmatch(
        r"(?i)[a-z_]*(?:token|secret|key|password)\d?", value
    )
