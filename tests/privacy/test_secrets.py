import pytest
from hypothesis import given, settings, strategies

from holdover.privacy.scrub import Scrubber
from holdover.privacy.secrets import _ASSIGNMENT, _NAME_HINTS, REDACTED, RULES, redact


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_each_rule_redacts_its_example(rule):
    redacted = redact(f"before\n{rule.example}\nafter")
    assert REDACTED in redacted
    assert not any(secret in redacted for secret in ("a1B2c3D4e5", "hunter2", "A1B2A1B2", "dXNlcjp"))
    assert redacted.startswith("before\n") and redacted.endswith("\nafter")
    assert redact(redacted) == redacted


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


@settings(max_examples=100)
@given(
    strategies.from_regex(_ASSIGNMENT.pattern.partition("(?:[bfr]")[0], alphabet=strategies.characters(codec="ascii"))
)
def test_the_quick_look_for_an_assignment_misses_none(text):
    assert any(hint.search(text.lower()) for hint in _NAME_HINTS.values())
