from contextlib import closing

import pytest
from support.api import Api


@pytest.fixture
def staging(tmp_path):
    (folder := tmp_path / "signet").mkdir()
    return folder


@pytest.fixture
def routes(box, staging):
    box.environment["HOLDOVER_SIGNET__STAGING_ROOT"] = str(staging)
    with closing(Api(box)) as routes:
        yield routes
