"""Stores artifacts: as files of the home, or as rows where servers share the store."""

import fcntl
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import ColumnElement, delete, func, insert, select, update

from holdover.store.database import Database
from holdover.store.postgresql.database import PostgresDatabase
from holdover.store.schema import artifacts

_PARTS_AT_ONCE = 200


class Storage(ABC):
    """Storage for text files. Change it only while it is `locked`.

    Paths are under the home, also where they name rows.
    """

    @abstractmethod
    def locked(self) -> AbstractContextManager[object]:
        """Hold the lock that keeps other writers out."""

    @abstractmethod
    def paths(self, pattern: str) -> list[Path]:
        """List the paths that match a pattern, in order.

        `pattern` is relative to the home, and its only wildcard is `*`.
        """

    @abstractmethod
    def has(self, path: Path) -> bool: ...

    @abstractmethod
    def lines(self, path: Path) -> Iterator[str]:
        """Yield a file's lines with their line ends. A missing file has none."""

    @abstractmethod
    def write(self, path: Path, text: str, *, is_final: bool = False) -> None:
        """Write a file atomically. With `is_final`, a file on disk is made read-only."""

    @abstractmethod
    def append(self, path: Path, lines: str) -> None: ...

    @abstractmethod
    def keep_lines(self, path: Path, keep: Callable[[str], bool]) -> None:
        """Drop the lines of a file for which `keep` is false."""

    @abstractmethod
    def remove(self, path: Path) -> None: ...

    def read(self, path: Path) -> str:
        return "".join(self.lines(path))

    def copy(self, source: Path, target: Path) -> None:
        self.write(target, self.read(source))


def storage_of(database: Database, home: Path) -> Storage:
    """Return the storage that suits the database: rows on PostgreSQL, and files otherwise."""
    return Rows(database, home) if isinstance(database, PostgresDatabase) else Files(home)


@dataclass(frozen=True)
class Files(Storage):
    """Keeps artifacts as files in the home."""

    home: Path

    @contextmanager
    def locked(self) -> Iterator[None]:
        folder = self.home / "memory"
        folder.mkdir(0o700, exist_ok=True)
        with (folder / ".lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def paths(self, pattern: str) -> list[Path]:
        return sorted(self.home.glob(pattern))

    def has(self, path: Path) -> bool:
        return path.is_file()

    def lines(self, path: Path) -> Iterator[str]:
        if self.has(path):
            with path.open(encoding="utf-8", errors="replace", newline="\n") as file:
                yield from file

    def write(self, path: Path, text: str, *, is_final: bool = False) -> None:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        partial = _partial(path)
        partial.write_text(text, encoding="utf-8")
        os.replace(partial, path)
        if is_final:
            path.chmod(0o400)

    def append(self, path: Path, lines: str) -> None:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.write(lines)

    def keep_lines(self, path: Path, keep: Callable[[str], bool]) -> None:
        partial = _partial(path)
        with partial.open("w", encoding="utf-8") as kept:
            kept.writelines(filter(keep, self.lines(path)))
        partial.replace(path)

    def remove(self, path: Path) -> None:
        path.unlink(missing_ok=True)

    def copy(self, source: Path, target: Path) -> None:
        """Copy a file byte for byte, since somebody may have edited it in another encoding."""
        target.write_bytes(source.read_bytes())


@dataclass(frozen=True)
class Rows(Storage):
    """Keeps artifacts as rows in PostgreSQL. All that is done while it is locked is one transaction."""

    database: PostgresDatabase
    home: Path

    def locked(self) -> AbstractContextManager[object]:
        return self.database.holding(artifacts.name)

    def paths(self, pattern: str) -> list[Path]:
        fits = artifacts.c.path.regexp_match(f"^{'[^/]*'.join(map(re.escape, pattern.split('*')))}$")
        with self.database.held() as connection:
            found = connection.scalars(select(artifacts.c.path).where(fits, artifacts.c.part == 0))
            return sorted(self.home / path for path in found)

    def has(self, path: Path) -> bool:
        with self.database.held() as connection:
            return bool(connection.scalar(select(select(artifacts.c.part).where(self._of(path)).exists())))

    def lines(self, path: Path) -> Iterator[str]:
        for _, content in self._parts(path):
            yield from _lines(content)

    def write(self, path: Path, text: str, *, is_final: bool = False) -> None:
        self.remove(path)
        self.append(path, text)

    def append(self, path: Path, lines: str) -> None:
        part = select(func.coalesce(func.max(artifacts.c.part) + 1, 0)).where(self._of(path)).scalar_subquery()
        with self.database.held() as connection:
            connection.execute(insert(artifacts).values(path=self._name(path), part=part, content=lines))

    def keep_lines(self, path: Path, keep: Callable[[str], bool]) -> None:
        for part, content in self._parts(path):
            kept = "".join(filter(keep, _lines(content)))
            if kept != content:
                with self.database.held() as connection:
                    its = update(artifacts).where(self._of(path), artifacts.c.part == part)
                    connection.execute(its.values(content=kept))

    def remove(self, path: Path) -> None:
        with self.database.held() as connection:
            connection.execute(delete(artifacts).where(self._of(path)))

    def _parts(self, path: Path) -> Iterator[tuple[int, str]]:
        query = select(artifacts.c.part, artifacts.c.content).where(self._of(path)).order_by(artifacts.c.part)
        after = -1
        while True:
            with self.database.held() as connection:
                rows = connection.execute(query.where(artifacts.c.part > after).limit(_PARTS_AT_ONCE)).all()
            yield from ((row.part, row.content) for row in rows)
            if len(rows) < _PARTS_AT_ONCE:
                return
            after = rows[-1].part

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self.home))

    def _of(self, path: Path) -> ColumnElement[bool]:
        return artifacts.c.path == self._name(path)


def _partial(path: Path) -> Path:
    return path.with_name(f"{path.name}.partial")


def _lines(text: str) -> list[str]:
    """Split text into lines only at line feeds, as reading a file does."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)
