"""Defines the rules for secrets that are known by where they stand: a header, URL, command, statement or table."""

import re
from collections.abc import Iterator

from holdover.privacy.names import Kind, kind_of
from holdover.privacy.rules import NEW_LINE, QUOTE, Rule, Span, compiled
from holdover.privacy.values import is_literal, is_random, looks_generated, looks_like_credential

_MIXED = "a1B2c3D4e5"
_KEY_LABEL = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
# The rest of one command, up to an option. A backslash continues it on the next line.
_OPTIONS = r"(?:[^\n|;&]|(?<=\\)\n){0,300}?(?<= )"
_ARGUMENT = rf"""{QUOTE}?(?P<s>(?<=["'])[^\n"']{{3,200}}+(?<!\\)|[^\s"'`\\-][^\s"'`\\]{{2,200}}+)"""


def _is_long_or_generated(value: str) -> bool:
    return len(value) >= 24 or looks_generated(value)


def _secret_columns(table: re.Match[str]) -> Iterator[Span]:
    """Yield the cells that stand under a heading such as `password`."""
    cell = compiled(r"""[ "]{0,200}+([^|,\t\n]*+)[|,\t]?""")
    headings = [kind_of(found[1].strip(' "\r')[-60:]) for found in cell.finditer(table["head"])]
    for row in compiled(r"[^\n]+").finditer(table.string, *table.span("rows")):
        cells = list(cell.finditer(table.string, *row.span()))
        if len(cells) == len(headings):
            for kind, found in zip(headings, cells, strict=True):
                value = found[1].rstrip(' "\r')
                if kind >= Kind.SECRET and " " not in value:
                    yield found.start(1), found.start(1) + len(value)


def _kubernetes_data(block: re.Match[str]) -> Iterator[Span]:
    """Yield the values of a `data` block, if the object that it belongs to is a Secret."""
    text, start, end = block.string, block.start(), block.end()
    before = text[max(start - 1000, 0) : start].rpartition("apiVersion")[2].rpartition("---")[2]
    after = text[end : end + 200].partition("apiVersion")[0].partition("---")[0]
    if re.search(r'kind"?: "?Secret\b', before + after):
        for entry in compiled(r""": ["']?([^\s"',|>{][^\s"',]*+)""").finditer(text, *block.span("entries")):
            yield entry.span(1)


RULES = (
    Rule(
        "private key",
        ("private key",),
        # Key material must follow, or code that only names the header would lose its tail.
        rf"-----BEGIN{_KEY_LABEL}(?=[\s\S]{{0,200}}?[A-Za-z0-9+/]{{16}}|[\s\S]{{1,200}}?-----END)"
        rf"[\s\S]*?(?:-----END{_KEY_LABEL}|\Z)",
        (f"«-----BEGIN RSA PRIVATE KEY-----\n{_MIXED * 6}\n-----END RSA PRIVATE KEY-----»",),
        ('if line.startswith("-----BEGIN PRIVATE KEY-----"): parse(line)',),
    ),
    Rule(
        "end of a private key",
        ("private key",),
        rf"(?m)^(?=[ \t\d:+→-]{{0,12}}[A-Za-z0-9+/=]{{16}})"
        rf"(?:[ \t\d:+→-]{{0,12}}[A-Za-z0-9+/=]{{4,80}}+\r?\n){{1,120}}+"
        rf"[ \t\d:+→]{{0,12}}-?-----END{_KEY_LABEL}",
        (f"«{_MIXED * 6}\n-----END PRIVATE KEY-----»",),
        (f"{_MIXED * 6}\n-----END CERTIFICATE-----",),
    ),
    Rule(
        "PuTTY key",
        ("private-lines",),
        rf"Private-Lines: \d{{1,3}}{NEW_LINE}"
        rf"(?P<s>[A-Za-z0-9+/=]{{16,80}}+(?:{NEW_LINE}[A-Za-z0-9+/=]{{4,80}}+(?!-))*+)",
        (f"Private-Lines: 2\n«{_MIXED * 6}\n{_MIXED}»\nPrivate-MAC: 0",),
        (f"Public-Lines: 1\n{_MIXED * 6}",),
    ),
    Rule(
        "Authorization header",
        ("authorization",),
        rf"(?i)authorization{QUOTE}?\]?[ \t]{{0,4}}(?:=>|[:=,])[ \t]{{0,4}}{QUOTE}?"
        r"(?:bearer|basic|token|bot|api-?key|key|ssws|splunk|negotiate|ntlm)[ \t]{1,4}"
        r"(?!tokens?\b|credentials\b)(?P<s>[\w.~+/=-]{6,}+)",
        ("Authorization: Basic «dXNlcjpwYXNz»", '{"Authorization" => "SSWS «abcdef12»"}'),
        ("Authorization: Bearer $TOKEN", "Authorization: Bearer tokens are checked"),
    ),
    Rule(
        "bearer",
        ("bearer",),
        r"(?i)bearer[ \t]{1,4}(?P<s>[\w.~+/=-]{10,}+)",
        (f"Bearer «{_MIXED * 2}»",),
        ("Bearer authentication",),
        _is_long_or_generated,
    ),
    Rule(
        "basic",
        ("basic ",),
        r"Basic (?P<s>[A-Za-z0-9+/]{12,}+={0,2})(?![\w-])",
        ("Basic «dXNlcjpodW50ZXIy»",),
        ("Basic configuration",),
        looks_generated,
    ),
    Rule(
        "cookie",
        ("cookie",),
        rf"""(?i)cookie(?:{QUOTE}?: ?| (?=["'])){QUOTE}?[\w.-]{{1,60}}=(?P<s>[^\r\n"'\\]{{8,}}+)""",
        (f"Cookie: session=«{_MIXED * 2}»", f"curl --cookie 'sid=«{_MIXED}»' localhost"),
        ("Cookie: session=${sessionId}",),
    ),
    Rule(
        "password in a URL",
        ("://",),
        r"""://[^\s/:"'<>\[]{0,100}:(?!\d{1,5}(?:[/?#,]|\s|$))(?P<s>[^\s"'<>]{1,200})@(?=[\w\[$({])""",
        ("postgres://app:«hunter2»@db/shop",),
        ("postgres://app:${DB_PASSWORD}@db/shop", "http://localhost:3000?mail=a@b.c"),
    ),
    Rule(
        "token as a URL's user",
        ("://",),
        r"://(?P<s>[\w-]{20,200}+)(?::(?:x-oauth-basic|\[REDACTED\])?)?@(?=\w)",
        (f"https://«{_MIXED * 5}»@dev.azure.com/acme/shop",),
        ("ssh://git@github.com/a/b", "https://continuous-integration-bot@example.com"),
        is_random,
    ),
    Rule(
        "password in a data source",
        ("@tcp(", "jdbc:oracle", "sqlplus "),
        r"""(?:(?<=\w):(?=[^\s:@]{3,100}+@tcp\()|(?:jdbc:oracle:\w{3,4}:|sqlplus )\w{1,60}/)"""
        r"""(?P<s>[^\s:@"']{3,100}+)@""",
        ("app:«hunter2»@tcp(db:3306)/shop", "jdbc:oracle:thin:scott/«tiger»@db:1521:shop"),
        ("%s:%s@tcp(%s)/shop",),
    ),
    Rule(
        "signed URL",
        ("sig=", "signature="),
        r"(?:[?&;]|\\u0026)(?:sig|(?:X-Amz-|X-Goog-)?Signature)=(?P<s>[\w%+/=~-]{20,}+)",
        (f"https://a.blob.core.windows.net/b?sv=2024&sig=«{_MIXED * 4}%3D»&sp=r",),
        ("https://example.com/?sig=short",),
        looks_generated,
    ),
    Rule(
        "user and password option",
        ("curl ", " -a ", " --auth"),
        rf"(?:curl {_OPTIONS}(?:-[A-Za-z]{{0,5}}[uU] ?|--(?:proxy-)?user[ =])|\bhttps? {_OPTIONS}(?:-a |--auth[ =]))"
        rf"""{QUOTE}?[^\s:"']{{0,100}}+:(?!//)(?P<s>[^\s"']{{1,200}}+)""",
        ("curl -u admin:«hunter2» localhost", "curl -s \\\n  -fsu 'a:«hunter2»'", "http -a ada:«hunter2» localhost"),
        ("curl -u admin:$PASSWORD localhost", "curl localhost; docker run -u 1000:1000 app"),
    ),
    Rule(
        "attached password option",
        ("mysql", "mariadb", "7z ", "rar "),
        rf"(?:mysql\w{{0,8}}|mariadb(?:-\w{{1,8}})?|\b7z|\b(?:un)?rar) {_OPTIONS}-p(?!\d+:\d){_ARGUMENT}",
        ("mysql -u root -p«hunter2» shop", "7z a -p'«two words»' a.7z"),
        ("mysql -u root -p shop", "docker run --name mysql -p 3306:3306 mysql"),
    ),
    Rule(
        "short password option",
        ("sshpass", " login ", "redis-cli", "mongo", "sqlcmd", "mosquitto_", "ldap", "zip ", "ipmitool"),
        rf"(?:sshpass -p ?|(?:(?:docker|podman|az|oc|cf|registry) login"
        r"|\bmongo(?:sh|dump|restore|export|import)?(?= -| m))"
        rf" {_OPTIONS}-p ?(?!\d+:\d)|redis-cli {_OPTIONS}-a |(?:sqlcmd|mosquitto_[ps]ub|\b(?:un)?zip|ipmitool) "
        rf"{_OPTIONS}-P ?|ldap(?:search|add|modify|delete|whoami) {_OPTIONS}-w ){_ARGUMENT}",
        (
            "sshpass -p «hunter2» ssh -p 2222 host",
            "az login -u ada -p «hunter2»",
            "mongosh -u ada -p «hunter2»",
            "redis-cli -h cache -a «hunter2» ping",
            "sqlcmd -U sa -P '«hunter2»'",
            "ldapsearch -x -w «hunter2»",
        ),
        ("docker login -u ada --password-stdin", "docker run --name mongo -p 27017:27017 mongo"),
    ),
    Rule(
        "secret as an argument",
        (
            "htpasswd",
            "rabbitmqctl",
            "vault login",
            "secret set",
            "securestring",
            "pass:",
            "openssl enc",
            "smbclient",
            " auth ",
        ),
        r"(?:htpasswd -\w{0,4}b\w{0,4} (?:[^\s|;&]{1,200} ){1,2}|rabbitmqctl (?:add_user|change_password) \S{1,100} "
        rf"|vault login (?=[\w.]{{20}})|gh secret set {_OPTIONS}(?:-b|--body)[ =]"
        rf"|openssl enc {_OPTIONS}-k |smbclient {_OPTIONS}-U ?[\w.]{{1,60}}%|redis-cli {_OPTIONS}(?i:auth) "
        rf"""|ConvertTo-SecureString (?:-String )?(?=["'])|-pass(?:in|out|word)? pass:){_ARGUMENT}""",
        (
            "htpasswd -bc users ada «hunter2»",
            "openssl enc -aes-256-cbc -k «hunter2» -in a",
            "smbclient -U ada%«hunter2» //files/share",
            "redis-cli AUTH «hunter2»",
            "rabbitmqctl add_user ada «hunter2»",
            "gh secret set DEPLOY --body '«hunter2»'",
            'ConvertTo-SecureString "«hunter2»" -AsPlainText',
            "openssl pkcs12 -passin pass:«hunter2» -in a",
        ),
        ("vault login -method=oidc", 'gh secret set DEPLOY --body "$VALUE"'),
    ),
    Rule(
        "secret piped to a login",
        ("-stdin", "--with-token", "sudo -s", "chpasswd", "secret set", "secret put", "secret create"),
        rf"(?:echo(?: -n)?|printf(?: '?%s'?)?) {_ARGUMENT}{QUOTE}? ?\| ?[^\n|;&]{{0,200}}?"
        r"(?:--password-stdin|--with-token|--stdin\b(?<=passwd --stdin)|sudo -S|chpasswd|secret (?:set|put|create))",
        ("echo «hunter2» | docker login -u ada --password-stdin", "echo '«hunter2»' | sudo -S ls"),
        ('echo "$TOKEN" | docker login --password-stdin', "echo hello | git hash-object --stdin"),
    ),
    Rule(
        "SQL password",
        ("identified ", "password '", "password n'", "password \\'"),
        r"(?:(?i:identified (?:with \w{1,40} )?by|(?:user|role) [^\n;]{1,100}? password)|PASSWORD) N?\\?"
        r"""["'](?P<s>[^\n"'\\]{1,200}+)\\?["']""",
        ("CREATE USER app WITH PASSWORD '«tulip»'", "alter user 'a'@'%' identified by '«tulip»';"),
        ("CREATE USER app WITH PASSWORD '%s'", "rows are identified by their id"),
    ),
    Rule(
        "login as a pair",
        ("auth=", "auth =", "auth(", "credential(", "credentials(", "login("),
        r"""(?:[aA]uth ?[=(] ?\(?|Credentials?\(|\blogin\()["'][^\n"']{1,100}+["'], ?["'](?P<s>[^\n"']{4,200}+)["']""",
        ("get(url, auth=('ada', '«hunter2»'))", 'new NetworkCredential("ada", "«hunter2»")'),
        ("get(url, auth=('user', 'password'))",),
        looks_like_credential,
    ),
    Rule(
        "password of a connection",
        ("connect(", "connection(", "new pdo(", "new mysqli("),
        r"""(?:sqli?_connect|getConnection|new PDO|new mysqli)\([^\n,]{1,200}+,[^\n,]{1,100}+, ?"""
        r"""["'](?P<s>[^\n"']{4,200}+)["']""",
        ('mysqli_connect("localhost", "root", "«tulip»", "shop")', "getConnection(url, 'root', '«tulip»')"),
        ("getConnection(url, user, password)",),
    ),
    Rule(
        "value before its name",
        ("value:", 'value":'),
        rf"""value"?: ?"?(?P<s>[^\s"',]{{4,200}}+)"?,?(?:{NEW_LINE}| ?)"?(?:name|key)"?: ?"?"""
        r"(?i:[\w.-]{0,60}?(?:password|passwd|secret|token|api_?key))\b(?![^-}]{0,60}value)",
        ("- value: «hunter2»\n  name: DB_PASSWORD", '{"value":"«hunter2»","name":"API_KEY"}'),
        ("- name: REGION\n  value: west2x\n- name: DB_PASSWORD\n  valueFrom: {}",),
        looks_like_credential,
    ),
    Rule(
        "Kubernetes Secret",
        ("kind: secret", 'kind": "secret'),
        r"""(?P<indent>(?<![^\n→\t]) {0,40}+)"?(?:data|stringData)"?:(?: \{)?\r?\n"""
        r"(?P<entries>(?:(?: {0,8}\d{1,6}[→\t])?+(?P=indent) [^\n]*+\n?)++)",
        (
            "apiVersion: v1\ndata:\n  url: «cG9zdGdyZXM=»\n  user: «YWRh»\nkind: Secret",
            "kind: Secret\nstringData:\n  dsn: «tulip»\ntype: Opaque",
        ),
        ("kind: Secret\n---\nkind: ConfigMap\ndata:\n  mode: fast",),
        within=_kubernetes_data,
    ),
    Rule(
        "column of a table",
        ("password", "secret", "api_key", "token,", "token |", "token  ", "token\n"),
        r"""(?mi)^(?=[\w "|,\t-]{0,300}?(?:password|token|secret|api_key))"""
        r"""(?P<head>[\w "-]{0,100}+(?:[|,\t][\w "-]{0,100}+){1,30}+)"""
        r"\r?\n(?P<rows>(?:[^\n|,+\t]*+[|,+\t][^\n]*+\n?)++)",
        (
            " name | password\n------+---------\n ada  | «hunter2»\n bo   | «tulip77»",
            "user,token,age\nada,«ab12cd34»,36",
        ),
        ("| setting | password |\n|---|---|\n| length | required |",),
        looks_like_credential,
        _secret_columns,
    ),
    Rule(
        "password in prose",
        ("password ", "passphrase ", "key is", "token is", "secret is"),
        r"(?i)(?:(?:password|passphrase|api key|token|secret)"
        r"(?: (?:for|of|on|to)(?: [\w@.-]{1,40}){1,3}?)? is(?: now)?:?"
        r"|(?:set|change|changed|reset) (?:the |my |its )?password to|password for(?: [\w@.-]{1,40}){1,3}:)"
        r""" ["'`]?(?P<s>[^\s"'`]{5,200}[^\s"'`.,;)])""",
        (
            "the password is «hunter2»",
            "The password for the staging db is «hunter2».",
            "Password for user ada: «hunter2»",
            "I set the password to «x9!tulip»",
        ),
        ("the password is wrong", "the token is base64-encoded", "the secret is SHA-256"),
        looks_like_credential,
    ),
    Rule(
        "rest of a value",
        ("=[redacted]",),
        # Earlier rules took a quotation mark for the end of a value, and left the rest of it in the store.
        r"""(?m)=(?P<s>\[REDACTED\]["'`][A-Za-z0-9][^\s"'`]{0,200}+)$""",
        ("DB_PASSWORD=«[REDACTED]'tulip7»",),
        ("run 'DB_PASSWORD=[REDACTED]' now",),
        lambda value: is_literal(value[1 + len("[REDACTED]") :]),
    ),
)
