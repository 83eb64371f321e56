"""Runs a team server and its members' machines in this process. They talk HTTP on loopback."""

import threading
from dataclasses import replace

from sqlalchemy import select
from support.claude import git
from support.rig import Rig

from holdover.access import tokens
from holdover.access.callers import PERMISSIONS
from holdover.app import settings
from holdover.daemon import sync_worker, web
from holdover.daemon import tcp as listening
from holdover.sessions import projects
from holdover.store import changes
from holdover.store.schema import metadata
from holdover.team import link, repositories, sharing, sync_status

REMOTE = "git@code.example.com:acme/shop.git"
REPOSITORY = "code.example.com/acme/shop"


class Machine(Rig):
    """A machine is a member's rig, which can share its project and sync with the server."""

    def share(self, level="memories", folder=None):
        place = self.services.journal.workspaces.locate(str(folder or self.project))
        with self.services.database.write() as connection:
            sharing.share(connection, projects.ensure(connection, place), repositories.name_of(place.workspace), level)

    def leave(self):
        with self.services.database.write() as connection:
            sharing.leave(connection, changes.shared(connection)[0], self.clock())

    def sync(self):
        self.run_jobs()
        with sync_worker.connected(self.services) as sync:
            assert sync_worker.exchange(self.services, sync, float("inf"), with_members=True)
        self.run_jobs()

    def standing(self):
        with self.services.database.read() as connection:
            return sync_status.of(connection, self.home.path)


class Team:
    """A team serves one rig as its server, and makes machines that are connected to it."""

    def __init__(self, folder, server):
        self.folder, self.machines, self.port = folder, [], 0
        self.start(server)

    def start(self, server, configuration=""):
        self.server = server
        server.configure(f"[server]\nteam = true\n[limits]\ntoken_requests_per_minute = 0\n{configuration}")
        tcp = listening.bind(settings.Settings(daemon={"port": self.port}), exactly=True)
        self.port, self.url = tcp.getsockname()[1], listening.url(tcp, tls=False)
        self._traffic = web.assemble(server.daemon, dict, threading.Event())
        self._thread = threading.Thread(target=self._traffic.run, args=(tcp,), daemon=True)
        self._thread.start()

    def stop(self):
        self._traffic.close(0.2)
        self._thread.join()

    def token(self, member, project="", permissions=PERMISSIONS):
        with self.server.services.database.write() as connection:
            return tokens.create(connection, member, member, project, permissions, self.server.clock())

    def machine(self, member, level="memories", remote=REMOTE, **token):
        """Add a member's machine with a clone of the repository, which it shares unless `level` is None."""
        machine = Machine(self.folder / f"{member}-{len(self.machines)}")
        self.machines.append(machine)
        git(machine.project, "remote", "add", "origin", remote)
        machine.token, secret = self.token(member, **token)
        link.save(machine.home.path, replace(link.checked(self.url, secret, insecure=False), member=member))
        if level:
            machine.share(level)
        return machine

    def sync(self):
        """Sync every machine twice, so that each ends with what all of them had."""
        for machine in self.machines * 2:
            machine.sync()

    def close(self):
        for machine in self.machines:
            machine.close()
        self.stop()


def rows_of(rig):
    """Return every value in every table as one text."""
    with rig.services.database.read() as connection:
        return "\n".join(
            str(tuple(row)) for table in metadata.sorted_tables for row in connection.execute(select(table))
        )
