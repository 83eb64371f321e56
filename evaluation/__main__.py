"""Replays transcripts through Holdover, in throwaway homes, and prints one table of figures."""

import argparse
import sys
from contextlib import ExitStack
from pathlib import Path

from evaluation import figures, measures
from evaluation.data import Data, MissingDataError
from evaluation.product import EvaluationError
from evaluation.run import Run


def parse_arguments(arguments: list[str] | None) -> argparse.Namespace:
    """Read the command line, and exit with a message if it is wrong."""
    known = measures.names()
    parser = argparse.ArgumentParser(prog="python -m evaluation", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder laid out as docs/evaluation.md says, or one of transcripts")
    parser.add_argument("--labels", type=Path, metavar="FOLDER", help="of prompts and commands; default: DATA/labels")
    parser.add_argument("-m", "--measures", nargs="+", choices=known, default=known, help="run only these")
    parser.add_argument("-p", "--projects", nargs="+", default=[], metavar="WORD", help="only those named like this")
    parser.add_argument("-n", "--limit", type=int, metavar="N", help="take only N cases of each project")
    parser.add_argument("--by-project", action="store_true", help="add a row for each project to each figure")
    parser.add_argument("--embeddings", action="store_true", help="switch the embedding model on")
    parser.add_argument("--show", action="store_true", help="print each text, with what it missed")
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="write the texts there, a file for each measure")
    options = parser.parse_args(arguments)
    for folder in filter(None, (options.data, options.labels)):
        if not folder.is_dir():
            parser.error(f"{folder} is not a folder")
    if options.limit is not None and options.limit < 1:
        parser.error("--limit must be at least 1")
    return options


def run_measure(name: str, options: argparse.Namespace) -> list[figures.Figure]:
    """Run one measure and return its rows of the table."""
    data = Data(
        options.data.resolve(), tuple(options.projects), options.limit, options.labels and options.labels.resolve()
    )
    with ExitStack() as stack:
        outputs = [sys.stdout] if options.show else []
        if options.save:
            options.save.mkdir(parents=True, exist_ok=True)
            outputs.append(stack.enter_context((options.save / f"{name}.txt").open("w", encoding="utf-8")))
        observations = measures.load(name)(Run(data, options.embeddings, outputs))
        rows = list(figures.summarize(observations, by_project=options.by_project))
    if not rows:
        raise MissingDataError("the data has no case of its kind")
    return rows


def main(arguments: list[str] | None = None) -> None:
    options = parse_arguments(arguments)
    table: list[str] = []
    notes: list[str] = []
    try:
        for name in options.measures:
            print(f"Measuring {name}…", file=sys.stderr)
            try:
                table += [figure.line(name) for figure in run_measure(name, options)]
            except MissingDataError as error:
                notes.append(f"Left out {name}: {error}.")
    except (EvaluationError, OSError) as error:
        sys.exit(f"evaluation: {error}")
    finally:
        # What has been measured is worth having even if the run is cut short.
        print(*([figures.HEADING] if table else []), *table, *notes, sep="\n")
    if not table:
        sys.exit("evaluation: nothing could be measured")


if __name__ == "__main__":
    main()
