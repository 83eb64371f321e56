import os
import subprocess
import sys
from importlib.util import find_spec

import pytest
from hypothesis import settings
from support import tiers
from support.postgres import Postgres, missing
from support.rig import Rig
from support.sandbox import NETWORK, Sandbox

from holdover.search.embeddings.embedder import DEFAULT_MODEL

settings.register_profile("seeded", derandomize=True, database=None, max_examples=150, deadline=None)
settings.load_profile("seeded")

NO_SKIPS = bool(os.environ.get("HOLDOVER_NO_SKIPS"))
ON_BOTH = ("store", "api", "mcp")
OF_AGENTS = ("HOLDOVER_", "CLAUDE", "ANTHROPIC", "CODEX", "GEMINI", "OPENCODE", "OPENCLAW", "VSCODE", "XDG_", "GIT_DIR")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: the test is left out of `make test`; most get this by rule")
    config.addinivalue_line("markers", "quick: the test is part of `make test` although its folder is not")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the slow tier's tests, before `-m` selects among them."""
    for test in items:
        if tiers.is_slow(test):
            test.add_marker("slow")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and NO_SKIPS:
        report.outcome, report.longrepr = "failed", f"skipped, which CI does not allow: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def throwaway_home(tmp_path, monkeypatch):
    """No test sees the real home, or the settings of an agent that runs the tests."""
    for name in list(os.environ):
        if name.startswith(OF_AGENTS):
            monkeypatch.delenv(name)
    (tmp_path / "user").mkdir()
    monkeypatch.setenv("HOLDOVER_EMBEDDINGS__ENABLED", "false")
    monkeypatch.setenv("HOME", str(tmp_path / "user"))


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    """The default embedding model, fetched once for each test process."""
    if find_spec("onnxruntime") is None:
        pytest.skip("ONNX Runtime is not installed")
    models = tmp_path_factory.mktemp("models")
    fetch = (
        "import pathlib, sys, holdover.search.embeddings.model as m; m.fetch(sys.argv[1], pathlib.Path(sys.argv[2]))"
    )
    environment = NETWORK | {"HOME": str(models)}
    done = subprocess.run([sys.executable, "-c", fetch, DEFAULT_MODEL, models], env=environment, capture_output=True)
    if done.returncode:
        pytest.skip(f"the embedding model cannot be downloaded: {done.stderr.decode().splitlines()[-1]}")
    return models / DEFAULT_MODEL.replace("/", "--")


@pytest.fixture(scope="session")
def postgres():
    """One server for each test process. A test that stops it makes its own."""
    if why := missing():
        pytest.skip(why)
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    with postgres.database() as url:
        yield url


@pytest.fixture
def database_url(request):
    """Where `rig` and `box` keep their store. Empty for the home's own file."""
    return request.getfixturevalue("postgres_url") if getattr(request, "param", "") == "postgresql" else ""


def pytest_addoption(parser):
    parser.addoption("--postgresql", action="store_true", help="run every test that has a store on PostgreSQL instead")


def pytest_generate_tests(metafunc):
    if "database_url" not in metafunc.fixturenames:
        return
    if only := metafunc.definition.get_closest_marker("databases"):
        names = only.args
    elif metafunc.config.getoption("--postgresql"):
        names = ("postgresql",)
    elif metafunc.definition.path.parent.name in ON_BOTH:
        names = ("sqlite", "postgresql")
    else:
        return
    metafunc.parametrize("database_url", names, indirect=True)


@pytest.fixture
def rig(tmp_path, database_url):
    rig = Rig(tmp_path, database_url)
    yield rig
    rig.close()


@pytest.fixture
def box(tmp_path, database_url):
    box = Sandbox(tmp_path, database_url=database_url)
    yield box
    box.close()
