"""Plays a session that fixes an error, and a person who corrects what was learned from it."""

from support.claude import context

from holdover.store import memories, schema

ERROR = "Exit code 1\nModuleNotFoundError: No module named 'yaml'"
CORRECTION = "Run make setup, which installs the locked versions"


def fail(chat):
    """Run into the error, and return the hint."""
    fields = {"tool_name": "Bash", "tool_input": {"command": "pytest -q"}, "tool_use_id": f"call{chat.clock()}"}
    return context(chat.hook("PostToolUseFailure", **fields, error=ERROR))


def learn_a_fix(rig, key="s1", change="pip install pyyaml"):
    chat = rig.chat(key)
    chat.prompt("Make the tests pass")
    chat.run("pytest -q", error=ERROR)
    chat.run(change)
    chat.run("pytest -q")
    chat.reply("They pass now.")
    rig.time += 2_000_000
    rig.run_jobs()
    return chat


def derived(rig, source_type):
    with rig.services.database.read() as connection:
        return memories.where(connection, schema.memories.c.source_type == source_type)


def reread(rig, memory):
    with rig.services.database.read() as connection:
        return memories.named(connection, memory.uid)


def correct(rig, memory, text=CORRECTION):
    return rig.remember(text, person=True, supersedes=[memory.uid])
