import pytest
from support.openclaw_state import State

from holdover.editor.operations import Editor


@pytest.fixture
def state(tmp_path):
    return State(tmp_path / "state")


@pytest.fixture
def editor(state):
    return Editor(state.path, wait=0.1)
