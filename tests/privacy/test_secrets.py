import random
import re
import string

import pytest

from holdover.privacy import names
from holdover.privacy.assignments import FORMS, GUESS
from holdover.privacy.scrub import Scrubber
from holdover.privacy.secrets import REDACTED, RULES, redact

EVERY_RULE = pytest.mark.parametrize("rule", [*RULES, *FORMS, GUESS], ids=lambda rule: rule.name)


def unmarked(example):
    return example.replace("«", "").replace("»", "")


@EVERY_RULE
def test_each_rule_redacts_the_secret_in_its_examples_and_nothing_else(rule):
    assert rule.examples
    for example in rule.examples:
        expected = "before\n" + re.sub(r"(?s)«.*?»", REDACTED, example) + "\nafter"
        assert redact(f"before\n{unmarked(example)}\nafter", guess=rule is GUESS) == expected
        assert redact(expected) == expected


@EVERY_RULE
def test_no_rule_touches_a_counter_example(rule):
    assert rule.counter_examples
    assert [redact(text) for text in rule.counter_examples] == list(rule.counter_examples)


def test_rules_have_names_of_their_own():
    assert len({rule.name for rule in RULES}) == len(RULES)


@pytest.mark.parametrize("example", GUESS.examples)
def test_the_fallback_can_be_switched_off(example):
    assert redact(unmarked(example), guess=False) == unmarked(example)


@pytest.mark.parametrize(
    ("template", "length"),
    [
        ("DB_PASS={}", 14),
        ("password    {}", 14),
        ("the db password is {} please connect", 14),
        ("<password>{}</password>", 14),
        ("Ocp-Apim-Subscription-Key: {}", 32),
        ("aws configure set aws_secret_access_key {}", 40),
        ("https://{}@dev.azure.com/acme", 52),
        ("WIDGET_KEY={}", 32),
        ("AZURE_DEVOPS_EXT_PAT={}", 52),
        ("Here is the new key:\n{}", 32),
    ],
)
@pytest.mark.parametrize("alphabet", [string.ascii_letters + string.digits, "0123456789abcdef"])
def test_random_values_go_whatever_they_happen_to_spell(template, length, alphabet):
    chance = random.Random(1)
    values = ["".join(chance.choices(alphabet, k=length - 2)) + "7a" for _ in range(500)]
    assert [value for value in values if value in redact(template.format(value))] == []


def test_a_long_value_goes_whole():
    assert redact(f"AWS_SESSION_TOKEN={'Zq7vN2pX9w/' * 900} next") == f"AWS_SESSION_TOKEN={REDACTED} next"


def test_a_letter_that_grows_in_lower_case_does_not_shift_the_redaction():
    assert redact("İİİİ password=hunter2 x") == f"İİİİ password={REDACTED} x"


def test_a_json_value_is_judged_by_the_name_beside_it():
    pairs = [{"name": "DB_PASSWORD", "value": "tulip"}, {"name": "DB_HOST", "value": "db"}]
    assert [pair["value"] for pair in Scrubber().json(pairs)] == [REDACTED, "db"]


@EVERY_RULE
def test_a_flood_of_what_a_rule_starts_with_is_got_through(rule):
    """A pattern that took quadratic time would not finish."""
    start = rule.examples[0].partition("«")[0] or unmarked(rule.examples[0])[:6]
    text = start * (30_000 // len(start)) + " " * 30_000 + start + "a" * 30_000
    assert redact(text + "\n\npassword=Zq7vN2pX9wLk").endswith(REDACTED)


@pytest.mark.parametrize(
    "template",
    [
        "DB_PASSWORD=@ ./run",
        "export API_KEY='@'",
        "PGPASSWORD=@ psql",
        "MYSQL_PWD=@",
        "AWS_SECRET_ACCESS_KEY=@",
        "aws_secret_access_key = @",
        'password = "@"',
        'const apiKey: string = "@";',
        'token := "@"',
        "password: @",
        '{"client_secret": "@", "a": 1}',
        r"{\"password\": \"@\"}",
        "config['secret_key'] = '@'",
        ":password => '@'",
        "curl -H 'X-Api-Key: @' localhost",
        "https://h/x?access_token=@&page=2",
        "https://h/x?token=$T&password=@",
        "Server=db;Password=@;Port=1",
        "deploy --token=@",
        "redis://:@@cache:6379",
        "//registry/:_authToken=@",
        "connect(user='a', password='@')",
    ],
)
def test_an_assigned_secret_goes_and_the_rest_stays(template):
    assert redact(template.replace("@", "Zq7vN2pX9wLk", 1)) == template.replace("@", REDACTED, 1)


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ("password: correcthorse", "password: [REDACTED]"),
        ("password=swordfish", "password=[REDACTED]"),
        ("DB_PASSWORD=s3cr3t(x)", "DB_PASSWORD=[REDACTED])"),
        ('password = "two words"', 'password = "[REDACTED]"'),
        ('api_key = "plain-words-secret"', 'api_key = "[REDACTED]"'),
        ("postgres://app:p@ss/w0rd@db/shop", "postgres://app:[REDACTED]@db/shop"),
        ("API_KEY=123e4567-e89b-42d3-a456-426614174000", "API_KEY=[REDACTED]"),
        ("x -----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\ncut off", "x [REDACTED]"),
    ],
)
def test_awkward_secrets(text, redacted):
    assert redact(text) == redacted


@pytest.mark.parametrize(
    "text",
    [
        "git show 369627091e7819f2ad11f898ed8c0463bc9b5370",
        "session 123e4567-e89b-42d3-a456-426614174000",
        'curl -H "Authorization: Bearer $API_KEY" localhost',
        'curl -H "Authorization: Bearer ${TOKEN}" localhost',
        'headers = {"Authorization": f"Bearer {token}"}',
        "export API_KEY=$API_KEY",
        'PASSWORD="$DB_PASSWORD" TOKEN=$(cat token) ./run',
        "token: ${{ secrets.GITHUB_TOKEN }}",
        "postgres://app:${DB_PASSWORD}@db/shop",
        "http://localhost:8080/users/@me and git@github.com:a/b.git",
        "http://localhost:3000?mail=a@b.c",
        "api_key = os.environ['API_KEY']",
        "const token = process.env.TOKEN;",
        "token = get_token(user)",
        "password = request.form.get('password')",
        "self.password = password",
        "def login(user: str, password: str) -> Token:",
        "password: Optional[str] = None",
        "connect(password=db_password, token=token)",
        "if password == other or token != '':",
        "max_tokens=4096, token_count = 123456789",
        "token = tokens[0]",
        'token = "("',
        'label = {"password": "Enter your password"}',
        "--- PASS: TestLogin2 (0.01s)",
        "OLDPWD=/home/dev PWD=/home/dev/shop",
        "the task-management-service-configuration and sk-learn-compatible-estimators",
        "Bearer authentication and Basic configuration",
        'if line.startswith("-----BEGIN PRIVATE KEY-----"): parse(line)',
        "secret: !!secret, token: string;",
        "API_KEY=<your key>",
    ],
)
def test_ordinary_text_stays(text):
    assert redact(text) == text


def test_a_secret_across_the_cut_is_redacted_before_it():
    key = "ghp_" + "a1B2c3D4e5" * 4
    for before in range(8150, 8200, 7):
        scrubbed = Scrubber(16384).text("x" * before + f" {key} " + "y " * 200_000)
        assert "a1B2" not in scrubbed and "[… cut …]" in scrubbed
        assert len(scrubbed.encode()) <= 16384


@pytest.mark.parametrize(
    "unit", ["<private ", "password=", "token:'", "://a:", "eyJ", "sk-", "curl ", "-----BEGIN PRIVATE KEY----- ", "a"]
)
def test_megabytes_of_near_misses_are_scrubbed(unit):
    """A pattern that backtracked would not finish."""
    scrubbed = Scrubber().text(unit * (2_000_000 // len(unit)) + " password=Zq7vN2pX9wLk")
    assert "Zq7vN2pX9wLk" not in scrubbed


def test_json_members_and_lists_of_lines_are_scrubbed():
    value = {"login": {"password": "tulip"}, "lines": ["a <private>", "b", "</private> c"], "n": 1}
    assert Scrubber().json(value) == {"login": {"password": REDACTED}, "lines": ["a  c"], "n": 1}
    assert Scrubber().json([{"text": "a <private>"}, {"text": "b"}]) == [{"text": "a "}]


@pytest.mark.parametrize(
    "name", ["PGPASSWORD", "db_pw", "contraseña", "clientSecret", "X-Api-Key", "GH_PAT", "credentials", "SALT"]
)
def test_the_quick_look_for_names_misses_none(name):
    text = f"a {name}=b"
    assert [found.text for found in names.find(text, text.lower())] == [name]
