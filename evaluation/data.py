"""Finds the transcripts and the labels in a folder of data."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from evaluation.product import EvaluationError
from evaluation.transcripts import Row

_PARTS = ("transcripts", "projects", "labels", "decisions")
_SUFFIXES = (".jsonl", ".jsonl.gz")


class MissingDataError(EvaluationError):
    """A measure has nothing to work on. The others still run."""


@dataclass(frozen=True)
class Sample:
    """The labelled rows of one project, by transcript. `group` names the folder of their file, such as `held-out`."""

    group: str
    project: str
    labels: dict[Path, list[Row]]


@dataclass(frozen=True)
class Data:
    """A folder of data, narrowed to the projects whose names hold one of the `chosen` words, if there are any."""

    folder: Path
    chosen: tuple[str, ...] = ()
    limit: int | None = None
    """How many cases to take of each project."""
    sample_folder: Path | None = None
    """Where the labels of single prompts and commands are, if not in `labels/`."""

    def is_chosen(self, project: str) -> bool:
        return not self.chosen or any(word in project for word in self.chosen)

    def transcripts(self, *parts: str) -> dict[str, list[Path]]:
        """Return the transcripts in these subfolders, by project. A plain folder of transcripts stands for any part."""
        is_plain = not any((self.folder / part).is_dir() for part in _PARTS)
        found = defaultdict(list)
        for folder in [self.folder] if is_plain else [self.folder / part for part in parts]:
            for path in sorted(folder.rglob("*")):
                if path.name.endswith(_SUFFIXES) and self.is_chosen(path.parent.name):
                    found[path.parent.name].append(path)
        if not found:
            where = self.folder if is_plain else self.folder / parts[0]
            raise MissingDataError(f"{where} has no transcripts{self._of_chosen()}")
        return dict(found)

    def labels(self, name: str) -> dict[str, list[Row]]:
        """Return the rows of a file in `labels/` by project, for the chosen projects."""
        found = defaultdict(list)
        for row in self.all_labels(name):
            if self.is_chosen(row["project"]):
                found[row["project"]].append(row)
        if not found:
            raise MissingDataError(f"labels/{name}.jsonl has no rows{self._of_chosen()}")
        return dict(found)

    def all_labels(self, name: str) -> list[Row]:
        return read_labels(self.folder / "labels" / f"{name}.jsonl")

    def samples(self, name: str) -> list[Sample]:
        """Return the labels of single rows, from each file of this name. All of `transcripts/` is one project here."""
        folder = self.sample_folder or self.folder / "labels"
        samples = []
        for file in sorted(folder.rglob(f"{name}.jsonl")):
            by_project = defaultdict(list)
            for row in read_labels(file):
                by_project[row["file"].removeprefix("projects/").partition("/")[0]].append(row)
            for project in filter(self.is_chosen, by_project):
                labels = defaultdict(list)
                for row in by_project[project][: self.limit]:
                    labels[self.folder / row["file"]].append(row)
                samples.append(Sample(file.parent.name, project, dict(labels)))
        if not samples:
            raise MissingDataError(f"{folder} has no {name}.jsonl with rows{self._of_chosen()}")
        return samples

    def session(self, project: str, name: str) -> Path:
        """Return the transcript that a label refers to."""
        paths = [self.folder / "projects" / project / f"{name}{suffix}" for suffix in _SUFFIXES]
        if path := next(filter(Path.exists, paths), None):
            return path
        raise MissingDataError(f"a label refers to {paths[0]}, which does not exist")

    def _of_chosen(self) -> str:
        return f" of a project named like {' or '.join(self.chosen)}" if self.chosen else ""


def read_labels(path: Path) -> list[Row]:
    """Return the rows of a file of labels."""
    if not path.is_file():
        raise MissingDataError(f"there is no {path}")
    rows = []
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            if line.strip():
                rows.append(json.loads(line))
        except ValueError as error:
            raise EvaluationError(f"line {number} of {path} is not JSON: {error}") from error
    return rows


def holds(text: str, alternatives: list[list[str]]) -> bool:
    """Return whether a text has all the strings of some alternative, whatever their case, spacing and emphasis."""
    plain = _plain(text)
    return any(all(_plain(string) in plain for string in strings) for strings in alternatives)


def _plain(text: str) -> str:
    return " ".join(text.replace("*", "").replace("`", "").lower().split())
