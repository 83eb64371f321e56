"""Tools and routes refuse a project's name that was mistyped, and make no vault of it."""

import httpx
import pytest
from sqlalchemy import select

from holdover.access import grants
from holdover.access.callers import Caller
from holdover.errors import HoldoverError, NotFoundError
from holdover.mcp import tools
from holdover.sessions import projects
from holdover.store import schema

pytestmark = pytest.mark.databases("sqlite")

CALLS = {
    "memory_store": {"content": "Prices are in cents"},
    "memory_search": {"query": "prices"},
    "session_start": {},
    "write_memory": {"content": "Prices are in cents"},
    "create_task": {"title": "Paint the fence"},
    "ingest_turn": {"role": "user", "content": "Hello"},
    "list_tasks": {},
}


@pytest.fixture
def api(box):
    box.cli("remember", "The database listens on port 5433")
    with httpx.Client(base_url=box.start(), trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture
def shop(rig):
    return rig.remember("The database listens on port 5433").project_id


def names(rig):
    with rig.services.database.read() as connection:
        return sorted(connection.scalars(select(schema.projects.c.name)))


@pytest.mark.databases("sqlite", "postgresql")
def test_tools_refuse_it_and_name_the_nearest(rig, shop):
    for tool, arguments in CALLS.items():
        for given, caller in (({"project": "Shopp"}, Caller()), ({}, Caller(folder="Shopp"))):
            with pytest.raises(NotFoundError, match="Did you mean 'shop'"):
                tools.call(rig.services, tool, arguments | given, caller)
    assert names(rig) == ["shop"]


def test_routes_refuse_it_and_name_the_nearest(box, api):
    for route in ("memory/remember", "memory/recall", "search", "memory/save", "protocol/write_memory"):
        asked = {"query": "prices"} if route in ("search", "memory/recall") else {"content": "Cents", "text": "Cents"}
        answer = api.post(f"/api/{route}", json=asked | {"project": "shpo"})
        assert answer.status_code == 404 and "Did you mean 'shop'" in answer.text, route
    assert api.post("/api/memory/remember", json={"content": "Cents", "project": "atlas"}).status_code == 404
    assert [vault["name"] for vault in box.json("vault")] == ["shop"]


def test_claude_mems_clients_still_begin_a_project_by_name(box, api):
    api.post("/api/memory/save", json={"text": "Prices are in cents", "project": "atlas"})
    api.post("/api/sessions/init", json={"contentSessionId": "a", "project": "shop2", "prompt": "Add a basket"})
    assert sorted(vault["name"] for vault in box.json("vault")) == ["atlas", "shop", "shop2"]


def test_the_nearest_is_not_one_that_the_caller_is_shut_out_of(rig, shop):
    with rig.services.database.write() as connection:
        grants.grant(connection, shop, "reviewer", "none")
        projects.ensure_named(connection, "atlas")
    for caller in (Caller("reviewer"), Caller(confined_to="atlas")):
        with pytest.raises(HoldoverError) as refusal:
            rig.call("write_memory", caller, content="Prices are in cents", project="shpo")
        assert "shop" not in str(refusal.value)


def test_nothing_is_saved_by_name_in_a_project_that_is_off(rig, shop):
    rig.configure(f'[projects]\noff = ["{rig.project}"]')
    with pytest.raises(HoldoverError, match="switched off"):
        rig.remember("Prices are in cents", project="shop")


def test_a_protocol_start_is_the_first_to_notice_a_move(rig, tmp_path):
    rig.chat().prompt("Add the invoice export, as CSV with a header")
    moved = rig.project.rename(tmp_path / "moved")
    assert "invoice export" in rig.call("session_start", project=str(moved))["recoveryBrief"]
