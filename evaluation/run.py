"""What a measure is given: the data, a way to open sandboxes, and a place for the texts that it scores."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from evaluation.data import Data
from evaluation.product import Sandbox, open_sandbox


@dataclass
class Run:
    """The data and the options of one measure's run."""

    data: Data
    embeddings: bool = False
    outputs: Sequence[TextIO] = ()
    """Where the texts go. There is none, unless they are to be shown or saved."""
    _home: Path | None = field(default=None, init=False)

    @contextmanager
    def sandbox(self) -> Iterator[Sandbox]:
        with open_sandbox(embeddings=self.embeddings) as sandbox:
            self._home = sandbox.folder
            yield sandbox

    def show(self, title: str, text: str, missed: Sequence[str] = ()) -> None:
        """Pass on a text with what it lacked. The sandbox's folder becomes `~`, so that two runs can be compared."""
        entry = "\n".join([f"===== {title}", text, *(f"MISSED: {each}" for each in missed)])
        for output in self.outputs:
            print(entry.replace(str(self._home), "~") if self._home else entry, file=output, flush=True)
