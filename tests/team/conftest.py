import pytest
from support.team import Team


@pytest.fixture
def team(tmp_path, rig):
    team = Team(tmp_path, rig)
    yield team
    team.close()
