"""Finds the secrets that are known by their name, in each form in which a name is given a value."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from holdover.privacy import names
from holdover.privacy.names import Kind, Name
from holdover.privacy.rules import NEW_LINE, QUOTE, Span, compiled
from holdover.privacy.values import (
    JUDGED_CHARS,
    is_literal,
    is_path,
    is_random,
    looks_generated,
    looks_like_credential,
)


class Assignment(NamedTuple):
    """A name and its value as they were found in a text, with what surrounds them."""

    name: Name
    value: str
    """Its start, if it is long."""
    quoted: bool = True
    operator: str = ":"
    before: str = ""
    """What stands before the name on its line."""
    after: str = ""
    """The start of what follows the value."""


class Form(NamedTuple):
    """One way to write a name and its value."""

    name: str
    operator: str
    """A pattern for what stands between the two."""
    accept: Callable[[Assignment], bool]
    examples: tuple[str, ...]
    """The secret stands between « and »."""
    counter_examples: tuple[str, ...]
    before: str = ""
    """A pattern for what must stand right before the name."""
    ends_at: str = ""
    """Characters that end a value without quotation marks, besides white space."""


_KEYWORD = (
    r"(?i)(?:true|false|null|none|nil|undefined|yes|no|on|off|str|string|bytes|bool|boolean|int|number|any|text|await"
    r"|new|required|optional|include|omit|same-origin|read|write|invalid|missing|expected|unknown|object|inherit|bearer"
    r"|unchanged|hidden|redacted|masked|encrypted|enabled|disabled|incorrect|expired|(?:not )?set|empty)$"
)
_NAMES_ITSELF = (
    r"(?i)(?:[a-z_ .:-]*[_ .-])?(?:pass(?:word|wd)?|pwd|secret|token|key)s?(?:[_ .:-][a-z_ .:-]*)?$|key-\d{1,4}$"
)
_CODE = r"[&*!$]?[A-Za-z_][\w?!]*+(?:(?:\.|::|->)[A-Za-z_][\w?!]*+)*+(?:[(\[<{]|$)"
_ATTRIBUTE = r"[A-Za-z_]+(?:[?!]?\.[A-Za-z_]+\d{0,2})+!?"
# These make "password" part of a feature's name or of a complaint, which a colon may follow.
_TOPIC = (
    r"(?i)\b(?:reset|forgot|forgotten|change|confirm|show|hide|enter"
    r"|invalid|wrong|missing|bad|empty|fix|add|update|the|a) $"
)
_LINE_ENDS = r"""[ \t]*(?:$|\r|\n|\\+[nr]|#|["'`|])"""
# These as often name a result, a folder, a pattern or an entry of some store.
_AMBIGUOUS = r"^(?:pass|pwd|pw)$|_PAT$|(?i:(?:storage|subscription|admin|application)[_-]?key)$"
_GUESSED_CHARS = 20
_LONG_RUN = rf"[^\w+/.~!@#$%^&*-][\w+/.~!@#$%^&*-]{{{_GUESSED_CHARS}}}"


def _is_secret(found: Assignment) -> bool:
    """True if what is assigned is a credential, and neither code nor prose."""
    value, is_password = found.value, found.name.kind is Kind.PASSWORD
    if not is_literal(value) or compiled(_KEYWORD).match(value) or re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+", value):
        return False
    if compiled(_AMBIGUOUS).search(found.name.text):
        return looks_like_credential(value) and " " not in value
    if is_path(value) and (value.startswith(("/", "./", "~/", "../")) or (not is_password and "/" in value)):
        return False
    if not is_password and re.fullmatch(r"#[0-9a-fA-F]{6}|\{\w+[(}.].*|[\d,]{1,15}|[\^~]?\d+\.\d+\.\d[\w.-]*", value):
        return False  # A colour, a template, a count or a version.
    if not found.quoted:
        return _is_bare_secret(found)
    if not is_password and (len(value) < 6 or (" " in value and not _is_noise(value))):
        return False
    if value[0] in " ,;)+" and (re.search(r"[ )]|\+$", value) or not looks_like_credential(value)):
        return False  # The quotation mark closed a string that ends in the name: `"Password: " + typed + "!"`.
    is_sentence = value.count(" ") >= 2 and re.search(r"(?i)passw|^please|^must|required|invalid|\.$", value)
    return not is_sentence and (not compiled(_NAMES_ITSELF).match(value[:80]) or value.count("-") > 1)


def _is_noise(value: str) -> bool:
    """True for a key that was drawn from all printable characters, as WordPress's are, and so may hold a space."""
    return len(value) >= 20 and value.count(" ") <= 5 and len(set(re.findall(r"[^\w\s.,:/'-]", value))) >= 4


def _is_bare_secret(found: Assignment) -> bool:
    """True if a value without quotation marks is a credential, and neither code nor prose."""
    value, name, is_password = found.value, found.name.text, found.name.kind is Kind.PASSWORD
    in_shell = found.operator == "=" and (name.isupper() or name.startswith("-"))
    is_call = compiled(_CODE).match(value) and re.search(r"[(\[<{]|::|->", value)
    if (is_call and not (in_shell and re.match(r"[A-Za-z]*\d", value))) or value[0] in "([{|>":
        return False
    if compiled(_ATTRIBUTE).fullmatch(value) and not (len(value) >= 24 and is_random(value)):
        return False
    if in_shell:
        return is_password or len(value) >= 6
    if re.match(r"[A-Za-z_.]+[)\]][.)\]:]", value):
        return False  # An argument, and the code after it.
    ends_line = compiled(_LINE_ENDS).match(found.after)
    may_be_prose = found.operator != "=" and (not ends_line or compiled(_TOPIC).search(found.before))
    if re.fullmatch(r"[&*!]{0,2}[A-Za-z_]+[.!?:]?", value):
        if found.after.startswith(tuple(",;)}")) and not re.match(r";[\w ]+=", found.after):
            return False
        is_word = value.isalpha() and value.islower() and not compiled(_NAMES_ITSELF).match(value)
        return (is_password and is_word and len(value) >= 6 and not may_be_prose) or (
            len(value) >= 12 and looks_generated(value) and is_random(value)
        )
    if re.fullmatch(r"(?i)[a-z_]*(?:token|secret|key|password)\d?", value) or not re.search(r"[A-Za-z0-9]", value):
        return False
    if not is_password and re.fullmatch(r"[a-z]{2,12}(?:-[a-z]{2,12})", value):
        return False  # The name of a secret that is kept elsewhere, such as `db-credentials`.
    if found.after.startswith((",", ")", " =")) and re.fullmatch(r"[A-Z]+\d*(?:[A-Z][a-z]{2,}){2,}", value):
        return False  # A type.
    if may_be_prose and ":" in found.operator:
        return looks_like_credential(value) or (is_password and value.isdigit() and len(value) >= 6)
    return len(value) >= (4 if is_password else 8) and (value.isascii() or looks_generated(value))


def _is_unmistakable(found: Assignment) -> bool:
    """True for a value that no word or identifier could be taken for. For forms that prose and code have too."""
    if found.name.kind is Kind.PASSWORD:
        return looks_like_credential(found.value) and " " not in found.value
    return len(found.value) >= 12 and looks_like_credential(found.value) and " " not in found.value


def _is_quoted_secret(found: Assignment) -> bool:
    return found.quoted and _is_secret(found)


def _is_quoted_and_unmistakable(found: Assignment) -> bool:
    return found.quoted and _is_unmistakable(found)


def _is_delimited_secret(found: Assignment) -> bool:
    """True for a secret in a place that can hold only a value, so that no quotation marks are needed."""
    return _is_secret(found._replace(quoted=True)) and not found.value.startswith(("{", "[", "(", "|", ">"))


def _is_paired_secret(found: Assignment) -> bool:
    """True for a secret that is given as a `name` field and a `value` field."""
    if found.quoted or not found.after.startswith((",", " }", "}")):
        return _is_delimited_secret(found) and (found.quoted or not compiled(_ATTRIBUTE).fullmatch(found.value))
    return _is_unmistakable(found)


def _is_option_secret(found: Assignment) -> bool:
    if not found.name.text.startswith("-") or found.value.startswith("-"):
        return False
    return _is_secret(found) and (found.quoted or looks_generated(found.value))


def _is_spaced_secret(found: Assignment) -> bool:
    """True for a secret after a mere space. After a plain word such as "token", it must also be random."""
    if found.name.text.islower() and re.fullmatch(r"[a-z]+\d", found.value) and re.match(r" [a-z]", found.after):
        return False  # "the password field2 is hidden"
    is_plain_word = found.name.text.isalpha() and found.name.kind is Kind.SECRET
    return _is_unmistakable(found) and not (is_plain_word and (_is_id(found.value) or not is_random(found.value)))


def _is_id(value: str) -> bool:
    """True for what has the form of a commit, a digest, a UUID, or a record's id such as `msg_01…`."""
    return bool(
        re.fullmatch(
            r"[0-9a-f]{7,12}|(?:[\w.-]+-)?(?:[0-9a-f]{40}|[0-9a-f]{64})(?:-[\w.-]{1,200})?|(?:sha\d+|h1)[-:].*"
            r"|(?:toolu|msg|req|call|ses|cus|price)_\w+|(?:[\w-]+-)?(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})",
            value,
        )
    )


def _is_guessed(found: Assignment) -> bool:
    """True for a long random value. One that could be a hash counts only beside a setting such as `SIGNING_SALT`."""
    value, name = found.value, found.name.text
    if len(value) < _GUESSED_CHARS or not re.fullmatch(r"[\w+/.~!@#$%^&*-]+=*", value, re.ASCII):
        return False
    is_prose = re.match(r" [A-Za-z]| $", found.operator)
    is_setting = not is_prose and (name.isupper() or re.search(r"(?i)secret|passw|api.?key|token", name))
    return is_random(value) and bool(is_setting or not _is_id(value))


_GAP = r"[ \t]{0,40}+"
_CLOSE = rf"{QUOTE}?\]?"
_TYPE = r"(?::[ ]?(?:&?str|[sS]tring\??|SecretStr|bytes)|[ ]string|\[\d{0,4}\])"
_OPENS = rf"(?=[bfr]?{QUOTE})"
_RANDOM = "Zq7vN2pX9wLk4Rt8Ys3B"

FORMS = (
    Form(
        "assignment",
        rf"(?:{_CLOSE}|\*\*)(?:{_TYPE}(?=[ ]?=))?{_GAP}(?::=|=>|\?=|=(?![=~])|:(?![:=-])(?:\*\*(?= ))?|：|<-){_GAP}",
        _is_secret,
        (
            "DB_PASSWORD=«ab'c9»\nHOME=/root",
            "AZURE_STORAGE_KEY=«Zq7vN2pX==»",
            "API_KEY_2=«Zq7vN2pX»",
            r'"{\\\"password\\\":\\\"«tulip»\\\"}"',
            r'"HOME=/root\nDB_PASS=«tulip»\nA=b"',
            'var apiKey string = "«Zq7vN2pX»"',
            "db:\n  password: «correcthorse»\n",
            "**Password:** «hunter2»",
            "{&quot;password&quot;:&quot;«tulip»&quot;}",
            "API key = «Zq7vN2pX»",
            "密码：«hunter2»",
        ),
        (
            "Reset password: button is misaligned",
            "Forgot password: broken",
            '"jsonwebtoken": "^9.0.2", input_token=12345678',
            "secret: db-credentials",
            'THEME_STORAGE_KEY = "shop-theme"; HEX_PAT = "[0-9a-f]{4}"',
            'write([]byte("secret: "+generated), 0o644)',
            "get_api(token=token).assign(group_id, item)",
            "API_KEY=phc_test_key GH_TOKEN=github_pat_xxxx",
            "password: re-enter it twice",
            "token: user-provided value",
            'print("Password: " + typed + "!")',
            "GOOGLE_APPLICATION_CREDENTIALS=/etc/google/key.json",
            '{"nextPageToken": "Zq7vN2pX9wLk"}',
        ),
    ),
    Form(
        "value on the next line",
        rf"{_CLOSE}{_TYPE}?{_GAP}(?:[=:](?:[ ]\(|[ ]\\)?{NEW_LINE}{_OPENS}"
        rf"|:(?:[ ][|>]-?)?{NEW_LINE}(?=[^\s:(]{{6,200}}+(?:\s|$)))",
        _is_unmistakable,
        (f'const apiKey =\n  "«{_RANDOM}»";', "password: >-\n  «hunter2»"),
        ('if not password:\n    """Ask for it."""',),
    ),
    Form(
        "encoded in a URL",
        "%3[dD]",
        _is_unmistakable,
        ("next=login%3Fpassword%3D«hunter2»%26page%3D2",),
        ("q=password%3Dreset",),
        ends_at="%",
    ),
    Form(
        "default",
        rf"(?:(?!`){_CLOSE}\)?{_GAP}(?:\|\||\?\?|\?:|or){_GAP}{_OPENS}|:[-=])",
        _is_delimited_secret,
        ("process.env.DB_PASSWORD || '«tulip»'", "${DB_PASSWORD:-«tulip»}"),
        (
            "process.env.DB_PASSWORD ?? ''",
            "${API_KEY:-$OTHER_KEY}",
            "${TOKEN:-}",
            "use `app-token` or `create-app-token`",
        ),
        ends_at="}",
    ),
    Form(
        "arguments of a setter",
        rf"{QUOTE}{_GAP},(?:{NEW_LINE}|{_GAP})(?:default ?= ?)?{_OPENS}",
        _is_quoted_secret,
        (
            "define('NONCE_SALT', '«k{3 ;Zq7^d8 `w+Lm-Pq|9x»');",
            "define( 'DB_PASSWORD', '«tulip»' );",
            "os.environ.get('SECRET_KEY', '«Zq7vN2pX»')",
        ),
        ("pick(user, 'password', 'email')", "os.getenv('API_KEY', '')", "t('password', 'Mot de passe')"),
        before=rf"(?i:define|env|environ\.get|setdefault|property|variable|\bconfig|fetch|put)\(\s{{0,20}}{QUOTE}",
    ),
    Form(
        "argument or comparison",
        rf"(?:{QUOTE}{_GAP},|\(|{_CLOSE}{_GAP}[=!]==?){_GAP}{_OPENS}",
        _is_quoted_and_unmistakable,
        ('source.setPassword("«hunter2»")', '["--password", "«hunter2»"]', 'if password == "«hunter2»":'),
        ('["password", "email"]', 'getToken("github")', 'token == "utf-8"'),
    ),
    Form(
        "name and value",
        rf"{QUOTE}?,?(?:{NEW_LINE}|{_GAP})(?:{QUOTE}?[Tt]ype{QUOTE}?: ?[\\\"\w]{{1,30}},?(?:{NEW_LINE}|{_GAP}))?"
        rf"(?:-?-|{QUOTE})?(?:Parameter|Option)?(?:[Vv]alue|default){QUOTE}?(?:{_GAP}[:=]{_GAP}|(?<=--value)[ ])",
        _is_paired_secret,
        (
            "- name: DB_PASSWORD\n  value: «tulip»",
            "    7→- name: DB_PASSWORD\n    8→  value: '«tulip»'",
            '{"name": "API_KEY", "value": "«Zq7vN2pX»"}',
            '<add key="DbPassword" value="«tulip»" />',
            '"Name": "/shop/db/password",\n"Type": "SecureString",\n"Value": "«tulip»"',
            "ParameterKey=DbPassword,ParameterValue=«tulip»",
            "put-parameter --name /shop/password --value «tulip»",
        ),
        (
            "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef: {}",
            '<input name="password" value={password} />',
            "{ name: 'token', value: current }",
        ),
        before=rf"(?i:name|key){QUOTE}?(?:{_GAP}[:=]|[ ]){_GAP}{QUOTE}?[\w/:.-]{{0,60}}",
    ),
    Form(
        "variable's default",
        rf"""" \{{(?:{NEW_LINE}(?:type|description|sensitive)[^\n]{{0,200}}+){{0,3}}\s{{0,40}}default{_GAP}={_GAP}""",
        _is_quoted_secret,
        ('variable "db_password" {\n  type = string\n  default = "«tulip»"\n}',),
        ('variable "db_password" {\n  default = null\n}',),
        before='variable "',
    ),
    Form(
        "XML element",
        rf"""(?:{QUOTE}?(?: [\w:]{{1,30}}="[^"\n]{{0,200}}+"){{0,3}}>|</(?:key|name)>\s{{0,40}}<(?:string|value)>)"""
        r"(?:\s{0,40}<value>)?(?:<!\[CDATA\[)?\s{0,40}+(?=[^<\s]{1,4000}+\s{0,40}</)",
        _is_delimited_secret,
        (
            "<password>«tulip»</password>",
            '<entry key="db.password">«tulip»</entry>',
            "<key>ApiKey</key>\n<string>«Zq7vN2pX»</string>",
            '<wsse:Password Type="text"><![CDATA[«tulip»]]></wsse:Password>',
        ),
        ("<password>${env.PASSWORD}</password>", "login <password> <user>", '<label for="password">Passwort</label>'),
        before=rf"(?:<(?:\w{{1,20}}:)?|(?:key|name)={QUOTE}|<(?:key|name)>)",
        ends_at="<]",
    ),
    Form(
        "option",
        r"[ ]{1,4}",
        _is_option_secret,
        ("deploy --password «hunter2»", "keytool -storepass '«tulip»'", "run --client-secret «Zq7vN2pX»"),
        ("--password string   the password", "--token <token>", "--token $TOKEN", "--secret id=npm,src=./npmrc"),
    ),
    Form(
        "row of a table",
        r"`?(?:[ \t]{1,200}+[|│][ \t]{0,200}+|[ ]{2,200}+|\t{1,8}+)",
        _is_unmistakable,
        ("Key         Value\npassword    «hunter2»", f"│ API_KEY │ «{_RANDOM}» │"),
        ("password    varchar(255)", "Token    string", "| `API_KEY` | required |", "db-password   Opaque   1   5d"),
    ),
    Form(
        "after a space",
        rf"{QUOTE}?[ ]",
        _is_spaced_secret,
        (f"aws configure set aws_secret_access_key «{_RANDOM}»", "requirepass «hunter2»", "ENV DB_PASSWORD «hunter2»"),
        ("the password argon2id hash", "refresh the token 3 times", "see token src/auth/token2.ts"),
    ),
)

GUESS = Form(
    "random value near a telling name",
    r"""(?:[ ][A-Za-z'()]{1,15}+(?![\w+/])){0,4}[ \t"'`\\:=>,(\[\]|*-]{0,40}+"""
    r"(?:\s{1,4}```\w{0,10}\s{1,4}+|(?<=:)\s{1,40}+)?(?<!\w)",
    _is_guessed,
    (
        f"WIDGET_KEY=«{_RANDOM}»",
        f"## Widget key\n\n```\n«{_RANDOM}»\n```",
        f"here is the key for staging: «{_RANDOM}»",
        f'"auth": "«{_RANDOM}»"',
    ),
    (
        f"PUBLIC_KEY={_RANDOM}",
        "key: 369627091e7819f2ad11f898ed8c0463bc9b5370",
        "restored from key: linux-x64-369627091e7819f2ad11f898ed8c0463bc9b5370",
        "rotated the token in 369627091e7819f2ad11f898ed8c0463bc9b5370",
        "--- PASS: TestGetGitDirInPath_NotARepo (0.00s)",
        f"thread_key=spaces/{_RANDOM}/threads/1",
        "auth: handleAuthenticationCallback2",
        "the token in src/components/Auth2/TokenList",
    ),
)
"""The fallback. Unlike the forms above, it also takes a name that is only telling, and so it may be wrong."""


def find(text: str, lower: str, *, guess: bool) -> Iterator[Span]:
    """Yield where the values of secret names are, in order. `lower` is as for `names.find`."""
    reached = 0
    for name in names.find(text, lower):
        if name.end > reached and (span := _secret_after(text, name, guess=guess)):
            reached = span[1]
            yield span


def is_secret_field(name: str, value: str, *, guess: bool) -> bool:
    """Judge a JSON member, which is an assignment without the syntax."""
    name = name[-60:]
    if not (kind := names.kind_of(name)):
        return False
    found = Assignment(Name(name, kind, 0, 0), value[:JUDGED_CHARS])
    return (kind >= Kind.SECRET and _is_secret(found)) or (guess and _is_guessed(found))


def _secret_after(text: str, name: Name, *, guess: bool) -> Span | None:
    if name.kind >= Kind.SECRET:
        for form in FORMS:
            if span := _value_in(form, text, name, form.accept):
                return span
    if not guess or not compiled(_LONG_RUN).search(text, name.end, name.end + JUDGED_CHARS):
        return None
    for form in (*FORMS, GUESS):
        if span := _value_in(form, text, name, _is_guessed):
            return span
    return None


def _value_in(form: Form, text: str, name: Name, accept: Callable[[Assignment], bool]) -> Span | None:
    """Return where the name's value is, if the two are written in this form and the value is accepted."""
    operator = compiled(form.operator).match(text, name.end)
    if operator is None:
        return None
    before = text[max(name.start - 80, 0) : name.start]
    if form.before and not compiled(rf"{form.before}\Z").search(before):
        return None
    opening = compiled(rf"[bfru@]?({QUOTE})").match(text, operator.end())
    start, quote = (opening.end(), opening[1]) if opening else (operator.end(), "")
    end = _end_of_value(text, start, quote, form.ends_at, start + JUDGED_CHARS)
    line = before.rpartition("\n")[2]
    if end == start or not accept(
        Assignment(name, text[start:end], bool(quote), operator[0], line, text[end : end + 40])
    ):
        return None
    # Only a value that is accepted is read to its end, so no long stretch is read twice.
    return start, _end_of_value(text, start, quote, form.ends_at, len(text))


def _end_of_value(text: str, start: int, quote: str, ends_at: str, limit: int) -> int:
    if quote:
        pattern = rf"(?:(?!{re.escape(quote)})(?:\\.|[^\n]))*+"
    else:
        # A quotation mark within a word is part of it. In `?token=abc&page=2` the next name ends the value.
        plain = rf"""(?![&;,]\w{{1,40}}(?:[ ]\w{{1,20}})?=|&amp;|\\{{1,4}}[nr]|</)[^\s"'`，。{re.escape(ends_at)}]"""
        pattern = rf"""(?:{plain}|(?<=[A-Za-z0-9])["'`](?=[A-Za-z0-9]{{2}}))*+"""
    found = compiled(pattern).match(text, start, limit)
    value = found[0] if found else ""
    return start + len(value if quote else value.rstrip(",;)]}\\"))
