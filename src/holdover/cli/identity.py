"""The `token` and `agent` commands, which manage who may call and what they may read."""

from dataclasses import asdict
from enum import StrEnum
from typing import Annotated, Any

import typer

from holdover.access import agents, audit, tokens
from holdover.access.callers import PERMISSIONS
from holdover.app.wiring import Services
from holdover.cli.access import AsJson, caller, opened, print_json, tell
from holdover.cli.project_option import is_folder, resolve
from holdover.collab.records import storable_text
from holdover.errors import NotFoundError
from holdover.events import DEFAULT_AGENT, to_iso
from holdover.privacy.scrub import valid_text

token = typer.Typer(no_args_is_help=True, help="Create, list and revoke tokens for HTTP and MCP.")


class Policy(StrEnum):
    SHARED = "shared"
    ISOLATED = "isolated"


@token.command()
def create(
    name: Annotated[str, typer.Argument(help="A label, to tell it from others.", show_default=False)] = "",
    agent: Annotated[str, typer.Option(help="Whom it acts as.")] = DEFAULT_AGENT,
    project: Annotated[str | None, typer.Option(metavar="DIR|NAME", help="Confine it to this project.")] = None,
    permissions: Annotated[
        list[str] | None,
        typer.Option("--permissions", "--permission", help=f"Any of: {', '.join(PERMISSIONS)}. Default: all."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print a new token. It is shown only once."""
    granted = [part.strip() for each in permissions for part in each.split(",")] if permissions else PERMISSIONS
    with opened() as services:
        where = "" if project is None else _confinement(services, project)
        with services.database.write() as connection:
            made, secret = tokens.create(
                connection, valid_text(name), valid_text(agent), where, granted, services.clock()
            )
            audit.record(
                connection,
                caller(),
                "create-token",
                made.created_at,
                [made.id],
                agent=made.agent,
                permissions=made.permissions,
            )
    if as_json:
        print_json(_described(made) | {"token": secret})
    else:
        tell(f"Token {made.id} acts as {made.agent}. Send it as `Authorization: Bearer …`. It is not shown again.")
        print(secret)


@token.command("list")
def listing(as_json: AsJson = False) -> None:
    """List the tokens, without their secrets."""
    with opened() as services, services.database.read() as connection:
        found = tokens.listing(connection)
    if as_json:
        print_json(list(map(_described, found)))
        return
    for each in found:
        state = "revoked" if each.revoked_at else each.permissions
        print("  ".join(filter(None, (each.id, each.agent, each.project or "all projects", state, each.name))))


@token.command()
def revoke(token_id: Annotated[str, typer.Argument(metavar="ID", help="From `holdover token list`.")]) -> None:
    """Stop a token from working, at once."""
    with opened() as services, services.database.write() as connection:
        tokens.revoke(connection, valid_text(token_id), at := services.clock())
        audit.record(connection, caller(), "revoke-token", at, [token_id])
    print(f"Revoked {token_id}")


def agent(
    name: Annotated[str | None, typer.Argument(help="Default: all of them.")] = None,
    policy: Annotated[Policy | None, typer.Option(help="Whether it may read other agents' memories.")] = None,
    label: Annotated[str | None, typer.Option(help='What to call it, such as "Release bot".')] = None,
    as_json: AsJson = False,
) -> None:
    """List agents with their read policies, or set one's policy or label."""
    with opened() as services, services.database.write() as connection:
        if policy:
            whose = valid_text(name or DEFAULT_AGENT)
            agents.set_policy(connection, whose, policy.value)
            audit.record(connection, caller(), "set-policy", services.clock(), agent=whose, policy=policy.value)
        if label is not None:
            agents.set_label(
                connection, valid_text(name or DEFAULT_AGENT), storable_text("label", label, 80, required=False)
            )
        labels = {each: {"label": its} for each, its in agents.labels(connection).items() if its}
        found = {DEFAULT_AGENT: "shared"} | agents.policies(connection)
    if name and name not in found:
        raise NotFoundError(f"there is no agent {name!r}")
    rows = [
        {"name": each, "read_policy": its, **labels.get(each, {})}
        for each, its in found.items()
        if name in (None, each)
    ]
    if as_json:
        print_json(rows)
    else:
        print("\n".join("  ".join(row.values()) for row in rows))


def _described(made: tokens.Token) -> dict[str, Any]:
    times = {"created_at": to_iso(made.created_at), "revoked_at": made.revoked_at and to_iso(made.revoked_at)}
    shown = {name: value for name, value in asdict(made).items() if name != "digest"}
    return shown | times | {"project": made.project or None, "permissions": made.permissions.split(",")}


def _confinement(services: Services, project: str) -> str:
    """Return the folder or the id that a token is tied to. A name could come to mean another repository."""
    chosen = resolve(services, project)
    # A name may lead to a worktree, which could be removed before the token is.
    return chosen.reference if is_folder(project) else chosen.place.repository or chosen.reference
