"""How much shorter `summaryOnly` makes the reply of `session_start`, in a store built from transcripts."""

import argparse
import json
from pathlib import Path

from trial import Api, trial

from holdover.context.profiles import PROFILES
from holdover.context.protocol.fitting import length


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of transcripts, at any depth")
    with trial(EMBEDDINGS__ENABLED="false") as home:
        print(home.run("import", parser.parse_args().folder.resolve()).strip())
        api = Api(home.run("start").split()[-1])
        home.settle()
        vaults = json.loads(home.run("vault", "--json"))
        print(f"{len(vaults)} projects\n\nMode      Whole  Clipped  Saved  By project")
        for mode in PROFILES:
            sizes = []
            for vault in vaults:
                asked = {"project": vault["id"], "agentRunId": f"benchmark-{vault['id']}", "mode": mode}
                replies = [api.post("/api/protocol/session_start", summaryOnly=s, **asked) for s in (False, True)]
                assert not any(reply["trimmed"] for reply in replies), "the budget, not clipping, cut this reply"
                sizes.append(list(map(length, replies)))
            whole, clipped = map(sum, zip(*sizes, strict=True))
            each = sorted(1 - short / long for long, short in sizes)
            print(f"{mode:8} {whole:6} {clipped:8} {1 - clipped / whole:6.0%}  {each[0]:.0%} to {each[-1]:.0%}")


if __name__ == "__main__":
    main()
