"""Sends the hooks that Cursor would."""

import json
import uuid

from support.actors import Base


class Actor(Base):
    harness = "cursor"
    settings = (
        (".cursor/hooks.json", '{\n  "version": 1,\n  "hooks": {"sessionEnd": [{"command": "beep"},],}, // Mine.\n}'),
        (".cursor/mcp.json", '{ "mcpServers": { } }\n'),
    )

    def hook(self, name, **fields):
        common = {"hook_event_name": name, "conversation_id": self.key, "generation_id": self.turn}
        common |= {"cursor_version": "3.20.17", "workspace_roots": [self.cwd], "transcript_path": None}
        return self.send(common | fields).get("additional_context", "")

    def tool(self, name, arguments, result):
        call = {"tool_name": name, "tool_input": arguments, "tool_use_id": uuid.uuid4().hex, "cwd": self.cwd}
        return self.hook("postToolUse", **call, tool_output=json.dumps(result))

    def start(self):
        return self.hook("sessionStart", session_id=self.key, composer_mode="agent")

    def prompt(self, text):
        self.turn = str(uuid.uuid4())
        return self.hook("beforeSubmitPrompt", prompt=text, attachments=[])

    def edit(self, path, text):
        return self.tool("Write", {"file_path": f"{self.cwd}/{path}", "content": text}, {"success": True})

    def run(self, command, output, exit_code=0):
        return self.tool("Shell", {"command": command}, {"exitCode": exit_code, "stdout": output})

    def recall(self, text):
        return self.tool("MCP:memory_search", {"query": "a"}, {"content": [{"type": "text", "text": text}]})

    def reply(self, text):
        return self.hook("afterAgentResponse", text=text)

    def compact(self):
        return self.hook("preCompact", trigger="auto", context_tokens=190_000, message_count=80)

    def end(self):
        return self.hook("sessionEnd", session_id=self.key, reason="completed")
