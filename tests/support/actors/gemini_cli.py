"""Sends the hooks that Gemini CLI would."""

import json
import uuid

from support.actors import Base

from holdover.events import to_iso


class Actor(Base):
    harness = "gemini-cli"
    settings = (
        (
            ".gemini/settings.json",
            '// Mine.\n{\n  "ui": {"theme": "Ayu"}, /* dark */\n  "hooks": {\n    // None yet.\n  } // Last.\n}\n',
        ),
    )

    @property
    def path(self):
        return self.folder / f"session-{self.key}.jsonl"

    def write(self, *rows):
        header = [] if self.path.exists() else [{"sessionId": self.key, "projectHash": "0"}]
        with self.path.open("a") as file:
            file.writelines(json.dumps(row) + "\n" for row in (*header, *rows, {"$set": {}}))

    def message(self, kind, content, **fields):
        return {"id": uuid.uuid4().hex, "timestamp": to_iso(self.clock()), "type": kind, "content": content, **fields}

    def hook(self, name, **fields):
        return super().hook(name, transcript_path=str(self.path), **fields)

    def tool(self, name, arguments, output):
        handed = self.hook("AfterTool", tool_name=name, tool_input=arguments, tool_response={"llmContent": output})
        result = [{"functionResponse": {"response": {"output": output}}}]
        call = {"name": name, "args": arguments, "status": "success", "result": result}
        self.write(self.message("gemini", "", toolCalls=[call]))
        return handed

    def prompt(self, text):
        handed = self.hook("BeforeAgent", prompt=text)
        self.write(self.message("user", [{"text": text}]))
        return handed

    def edit(self, path, text):
        return self.tool("write_file", {"file_path": path, "content": text}, f"Wrote it. Here is the code:\n{text}")

    def run(self, command, output, exit_code=0):
        output = f"Output: {output}\n" + f"Exit Code: {exit_code}\n" * bool(exit_code) + "Process Group PGID: 7"
        return self.tool("run_shell_command", {"command": command}, output)

    def recall(self, text):
        return self.tool("mcp_holdover_memory_search", {"query": "a"}, text)

    def reply(self, text):
        self.write(self.message("gemini", text))
        return self.hook("AfterAgent", prompt_response=text)

    def compact(self):
        summary = self.message("user", [{"text": "<state_snapshot>Some work.</state_snapshot>"}])
        self.write(summary, self.message("user", [{"text": "A copy."}]), {"$patch": {"removeIds": ["a"]}})
        return ""
