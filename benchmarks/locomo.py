"""Measures turn-level recall@10 on LoCoMo, through `holdover import` and `POST /api/search`.

The figure is the mean share of a question's evidence turns among the ten turns returned, over categories 1 to 4, each
conversation searched alone. The data set (Maharana et al., snap-research/LoCoMo, CC BY-NC 4.0) is not included.
"""

import argparse
import json
import re
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path
from typing import Any

from homes import Api, throwaway_home


def turns(sample: dict[str, Any]) -> Iterator[dict[str, str]]:
    conversation, project = sample["conversation"], sample["sample_id"]
    for name in (name for name in conversation if re.fullmatch(r"session_\d+", name)):
        time = datetime.strptime(conversation[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").isoformat()
        for turn in conversation[name]:
            text = turn["text"] + (f" [shares {turn['blip_caption']}]" if "blip_caption" in turn else "")
            said = {"id": turn["dia_id"], "speaker": turn["speaker"], "text": text, "time": time}
            yield {"session": f"{project}-{name}", "project": project, **said}


def shares_found(samples: list[dict[str, Any]], method: str, database_url: str = "") -> dict[str, list[float]]:
    """Return the share of each question's evidence that was found, by conversation."""
    with throwaway_home(EMBEDDINGS__ENABLED=str(method == "hybrid"), DATABASE_URL=database_url) as home:
        path = home.folder / "turns.jsonl"
        path.write_text("".join(json.dumps(turn) + "\n" for sample in samples for turn in turns(sample)))
        home.run("import", path)
        home.run("start")
        api, shares = Api(home.settle()["url"]), defaultdict(list)
        for sample in samples:
            for question in sample["qa"]:
                evidence = set(re.findall(r"D\d+:\d+", " ".join(question["evidence"])))
                if question["category"] <= 4 and evidence:
                    asked = {"query": question["question"], "project": sample["sample_id"], "kinds": ["turn"]}
                    answer = api.post("/api/search", **asked, limit=10)
                    assert answer["method"] == method, answer["notice"]
                    found = evidence & {hit["source_id"] for hit in answer["hits"]}
                    shares[sample["sample_id"]].append(len(found) / len(evidence))
    return shares


def score(samples: list[dict[str, Any]], method: str, database_url: str = "") -> None:
    shares = shares_found(samples, method, database_url)
    every = [share for each in shares.values() for share in each]
    parts = " ".join(f"{statistics.mean(each):.3f}" for each in shares.values())
    print(f"{method:8} recall@10 {statistics.mean(every):.3f} over {len(every)} questions; by conversation {parts}")


def postgres() -> Any:
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from support.postgres import Postgres, missing

    return sys.exit(why) if (why := missing()) else Postgres()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="locomo10.json, or a part of it")
    parser.add_argument("--postgresql", action="store_true", help="on a throwaway server; needs `make postgres`")
    given = parser.parse_args()
    data = json.loads(given.data.read_text())
    with postgres() if given.postgresql else nullcontext() as server:
        for method in ("keyword", "hybrid"):
            score(data, method, server.create() if server else "")
