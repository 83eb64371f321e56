import subprocess
import sys
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

import holdover
from holdover.privacy import secrets
from holdover.privacy.hints import Hints

PIECES = st.sampled_from(["pass", "word", "pw", "d", "密", "码", " ", "\n", "ñ", "\ud800", "key"])


def test_hints_that_overlap_or_contain_each_other_are_all_found():
    hints = Hints(["pass", "password", "sword ", "word", "密码", "absent"])
    assert hints.found_in("my password 密码") == {"pass", "password", "sword ", "word", "密码"}


@settings(derandomize=True, max_examples=200)
@given(st.lists(PIECES).map("".join))
def test_the_library_finds_what_the_plain_search_does(text):
    hints = Hints(["pass", "password", "ssw", "pwd", "密码", "key\n", "ñ "])
    assert hints.found_in(text) == hints.one_by_one(text)


def test_a_python_without_installed_packages_redacts_the_same():
    text = "\n".join(rule.example for rule in secrets.RULES)
    script = (
        "import sys; sys.path.append(sys.argv[1]); from holdover.privacy.secrets import redact;"
        "sys.stdout.buffer.write(redact(sys.stdin.buffer.read().decode()).encode())"
    )
    source = Path(holdover.__file__).parent.parent
    command = [sys.executable, "-S", "-I", "-c", script, source]
    printed = subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout.decode()
    assert printed == secrets.redact(text) != text
