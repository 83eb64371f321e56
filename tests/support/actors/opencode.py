"""Sends what Holdover's plugin for OpenCode would."""

import uuid

from support.actors import Base


class Actor(Base):
    harness = "opencode"
    settings = (
        (
            ".config/opencode/opencode.jsonc",
            '{\n  // Mine.\n  "model": "a/b",\n  "mcp": {\n    "mine": {"enabled": false},\n  },\n}\n',
        ),
        (".config/opencode/plugins/mine.js", "export const Mine = async () => ({});\n"),
    )

    def edit(self, path, text):
        return self.tool("write", {"filePath": f"{self.cwd}/{path}", "content": text}, "Wrote it.", injects=False)

    def run(self, command, output, exit_code=0):
        return self.tool("bash", {"command": command}, output, exit_code=exit_code, injects=bool(exit_code))

    def recall(self, text):
        return self.tool("holdover_memory_search", {"query": "a"}, text, injects=False)

    def reply(self, text):
        self.hook("AssistantText", part_id=uuid.uuid4().hex, last_assistant_message=text)
        return self.hook("Stop")
