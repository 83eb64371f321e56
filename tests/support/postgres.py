"""Runs a throwaway PostgreSQL on loopback, as `make postgres` installs it. The benchmarks use it too."""

import importlib.util
import itertools
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from holdover.store import address, migrate

BIN = Path(__file__).parents[1] / ".postgres" / "bin"
USER = "holdover"
# Without fsync a commit still outlasts the server's crash, though not the machine's.
QUICK = {"fsync": "off", "full_page_writes": "off", "shared_buffers": "64MB"}


def missing():
    """Return the reason why no server can be run, or None if one can."""
    if not (BIN / "postgres").exists():
        return "PostgreSQL is not installed: run `make postgres`"
    return None if importlib.util.find_spec("psycopg") else 'psycopg is not installed: run `pip install ".[postgres]"`'


class Postgres:
    """The server runs for the length of a `with` block, and keeps its port over a restart."""

    def __init__(self, settings=QUICK):
        self.settings, self.password = settings, secrets.token_hex(8)
        self.process, self._numbers, self._has_template = None, itertools.count(1), False

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="holdover-postgres-"))
        self.data, self._log = self.folder / "data", self.folder / "log"
        self._as = {"cwd": self.folder, "env": {"PATH": os.defpath}}
        try:
            (password := self.folder / "password").write_text(self.password)
            if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
                nobody = pwd.getpwnam("nobody")
                self._as |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
                for path in (self.folder, password):
                    os.chown(path, nobody.pw_uid, nobody.pw_gid)
            options = f"--username={USER} --auth=scram-sha-256 --encoding=UTF8 --locale=C --no-sync".split()
            command = [BIN.resolve() / "initdb", *options, f"--pwfile={password}", self.data]
            done = subprocess.run(command, capture_output=True, text=True, **self._as)
            assert done.returncode == 0, done.stderr
            with socket.create_server(("127.0.0.1", 0)) as free:
                self.port = free.getsockname()[1]
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop(crash=True)
        shutil.rmtree(self.folder)

    def start(self):
        import psycopg

        settings = {"listen_addresses": "127.0.0.1", "port": self.port, "unix_socket_directories": "", **self.settings}
        command = [BIN.resolve() / "postgres", "-D", self.data, *(f"--{k}={v}" for k, v in settings.items())]
        with self._log.open("a") as log:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self._as)
        deadline = time.monotonic() + 120
        while True:
            try:
                return self.sql("SELECT 1")
            except psycopg.OperationalError:
                assert self.process.poll() is None and time.monotonic() < deadline, self._log.read_text()
                time.sleep(0.05)

    def stop(self, crash=False):
        """Stop the server. With `crash` it writes nothing more, and has to recover when it starts."""
        if self.process:
            self.process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self.process.wait(120)
            self.process = None

    def restart(self, crash=False):
        self.stop(crash)
        self.start()

    def url(self, name):
        return f"postgresql://{USER}:{self.password}@127.0.0.1:{self.port}/{name}"

    def sql(self, statement, url=None):
        import psycopg

        with psycopg.connect(url or self.url("postgres"), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def create(self, empty=False):
        """Make a database and return its URL. Unless it is to be empty, it has the schema and its own origin."""
        if not (empty or self._has_template):
            self.sql("CREATE DATABASE migrated")
            migrate.migrate(address.read(self.url("migrated")), None)
            self._has_template = True
        name = f"store{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name} TEMPLATE {'template0' if empty else 'migrated'} STRATEGY file_copy")
        if not empty:
            self.sql("UPDATE facts SET value = gen_random_uuid() WHERE name = 'origin'", self.url(name))
        return self.url(name)

    @contextmanager
    def database(self, empty=False):
        url = self.create(empty)
        try:
            yield url
        finally:
            self.sql(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")
