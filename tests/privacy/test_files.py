import pytest

from holdover.privacy.files import WITHHELD
from holdover.privacy.scrub import Scrubber


@pytest.mark.parametrize("path", [".env", "/a/.env.local", "prod.env", "/u/.ssh/id_ed25519", "tls.key", "a/cert.pem"])
def test_a_secret_file_keeps_only_its_name(path):
    assert Scrubber().tool({"file_path": path, "content": "A=1"}, "A=1") == ({"file_path": path}, WITHHELD)


@pytest.mark.parametrize("path", [".env.example", "src/env.py", "/u/.ssh/id_rsa.pub", "keys.py", "environment.ts"])
def test_other_files_are_kept(path):
    assert Scrubber().tool({"file_path": path}, "A=1") == ({"file_path": path}, "A=1")


@pytest.mark.parametrize(
    "command",
    ["cat .env", "cd a && grep A ../.env.prod | sort", "cat ~/.aws/credentials", "git show HEAD:.env", ". .env; env"],
)
def test_a_command_that_shows_one_loses_its_output(command):
    assert Scrubber().tool({"command": command}, "A=1") == ({"command": command}, WITHHELD)


@pytest.mark.parametrize("command", ["echo A=1 >> .env", "cat > a/.env <<EOF\nA=1\nEOF", "sed -i s/A=0/A=1/ .env"])
def test_a_command_that_writes_one_is_withheld(command):
    assert Scrubber().tool({"command": command}, "") == ({"command": WITHHELD}, WITHHELD)


@pytest.mark.parametrize(
    "command",
    ["source .env && pytest", "docker run --env-file .env app", "node -p process.env", "cp .env.example .env"],
)
def test_a_command_that_only_uses_one_is_kept(command):
    assert Scrubber().tool({"command": command}, "3 passed") == ({"command": command}, "3 passed")


@pytest.mark.parametrize(
    "start",
    ["holdover search", "cd a\n  holdover remember", "A=1 B=2 .venv/bin/holdover recall", "ls; holdover checkpoint"],
)
def test_what_holdovers_own_commands_take_and_print_is_not_recorded_again(start):
    assert Scrubber().tool({"command": f"{start} quokka"}, "[m1] quokka") == ({"command": f"{start} …"}, "")
    assert Scrubber().tool({"command": "echo holdover search"}, "said")[1] == "said"


def test_searches_and_diffs_lose_only_the_secret_files():
    assert Scrubber().text("a.py:1:HOST\n./.env:2:HOST=db") == f"a.py:1:HOST\n./.env:{WITHHELD}"
    diff = "diff --git a/.env b/.env\n+HOST=db\ndiff --git a/a.py b/a.py\n+x\n"
    assert Scrubber().text(diff) == f"diff --git a/.env b/.env\n{WITHHELD}\ndiff --git a/a.py b/a.py\n+x\n"


@pytest.mark.parametrize(
    "form",
    [
        "---\nFile: {}\nL1: {}\nL2- and\n",
        "Found 2 matches\n/my shop/{}:\n  Line 1: {}\n\n  Line 2: and\n\n",
        "{}\n1:{}\n--\n9-and\n\n",
    ],
)
def test_lines_that_a_search_lists_under_a_secret_file_are_withheld(form):
    shown = Scrubber().text(form.format(".env", "MOTTO=quokka") + form.format("a.py", "MOTTO = 1"))
    assert "quokka" not in shown and shown.endswith(form.format("a.py", "MOTTO = 1")) and shown.count("and") == 1


@pytest.mark.parametrize(
    "command",
    [
        "npx dotenv -e .env.test -e .env -- jest",
        "npx env-cmd -f .env.test vitest run",
        "dotenvx run -f .env.ci -- npm test",
        "export $(cat .env | xargs) && pytest -q",
        "env $(grep -v '^#' .env | xargs) pytest",
        'eval "$(cat .env)"; pytest; echo $?',
        "set -a; . ./.env; set +a; pytest",
        "ENV_FILE=.env.test pytest -q",
        "pytest --envfile .env.test",
        "node --env-file=.env --test",
        "curl --cacert ca.pem --key client.pem localhost",
        "grep -rn event.key src/",
        "grep -n .env .gitignore",
    ],
)
def test_a_run_that_is_only_pointed_at_one_keeps_its_output(command):
    assert Scrubber().tool({"command": command}, "1 failed") == ({"command": command}, "1 failed")


@pytest.mark.parametrize(
    "command",
    [
        "npx dotenv -e .env -- printenv",
        "dotenv -e .env -- cat .env",
        "dotenv -f .env list",
        "export $(cat .env | xargs) && env | sort",
        "export $(cat .env | xargs); echo host $HOST",
        "env $(cat .env)",
        "echo $(cat .env)",
        "FILE=.env; cat $FILE",
        "docker compose --env-file .env config",
        "node --env-file=.env -p process.env",
        "set -x; source .env; pytest",
        "pytest && cat .env",
        "grep -e HOST prod.env",
        "grep -n HOST prod.env",
    ],
)
def test_a_run_that_goes_on_to_print_one_loses_its_output(command):
    assert Scrubber().tool({"command": command}, "HOST=db") == ({"command": command}, WITHHELD)


def test_an_attribute_at_the_start_of_a_line_is_not_taken_for_a_file():
    assert Scrubber().text("event.key: 'Enter' is never seen") == "event.key: 'Enter' is never seen"
