"""A tool's call lands in the session that made it."""

import os

import pytest

from holdover.daemon import calls


@pytest.fixture
def call(rig):
    offered = calls.on_socket(rig.daemon, dict, lambda services, request, calls: None)

    def call(name, meta, variables=None, **arguments):
        process = {"pid": os.getpid(), "folder": str(rig.project), "variables": variables or {}, "agent": ""}
        return offered["tool"]({"name": name, "arguments": arguments, "meta": meta, "process": process})

    for key in ("first", "second"):
        rig.chat(key).prompt(f"Work on the {key} half of the invoice export")
    return call


@pytest.mark.parametrize("key", ["first", "second"])
def test_with_two_sessions_in_a_folder_codex_names_its_own(call, key):
    assert call("session_digest", {"sessionId": key}, summary="Next: the header").endswith(f"session {key}.")


def test_the_call_outranks_a_variable_that_an_outer_agent_left(call):
    answer = call("session_digest", {"sessionId": "first"}, {"CLAUDE_CODE_SESSION_ID": "second"}, summary="Go on")
    assert answer.endswith("session first.")


@pytest.mark.parametrize("meta", [{}, {"sessionId": 7}, {"sessionId": ""}])
def test_a_call_that_names_no_session_goes_by_the_variable(call, meta):
    answer = call("session_digest", meta, {"CLAUDE_CODE_SESSION_ID": "first"}, summary="Go on")
    assert answer.endswith("session first.")
