"""Sends the hooks that Codex would."""

import json
import uuid

from support.actors import Base


class Actor(Base):
    harness, turn_field = "codex", "turn_id"
    settings = (
        (".codex/hooks.json", '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "beep"}]}]}}\n'),
        (
            ".codex/config.toml",
            "# Mine.\nmodel   = \"gpt\"  # fast\n\n[mcp_servers.mine]\ncommand = 'mine'\n# The end.",
        ),
    )

    def edit(self, path, text):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\n"
        return self.tool("apply_patch", {"command": patch}, "Exit code: 0\nWall time: 0 seconds\nOutput:\nSuccess.")

    def run(self, command, output, exit_code=0):
        item = {"type": "CommandExecution", "id": uuid.uuid4().hex, "exit_code": exit_code}
        rollout = self.folder / f"rollout-{self.key}.jsonl"
        with rollout.open("a") as file:
            file.write(json.dumps({"type": "event_msg", "payload": {"type": "item_completed", "item": item}}) + "\n")
        return self.tool("Bash", {"command": command}, output, tool_use_id=item["id"], transcript_path=str(rollout))

    def recall(self, text):
        return self.tool("mcp__holdover__memory_search", {"query": "a"}, {"content": [{"type": "text", "text": text}]})
