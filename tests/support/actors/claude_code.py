"""Sends the hooks that Claude Code would."""

from support.actors import Base


class Actor(Base):
    harness = "claude-code"
    settings = (
        (".claude/settings.json", '{\n\t"model": "opus",\n\t"hooks": {"Stop": []}\n}'),
        (".claude.json", '{"mcpServers":{"mine":{"command":"mine"}},"numStartups":3}'),
    )

    def edit(self, path, text):
        return self.tool("Write", {"file_path": f"{self.cwd}/{path}", "content": text}, {})

    def run(self, command, output, exit_code=0):
        if exit_code:
            error = f"Exit code {exit_code}\n{output}"
            return self.tool("Bash", {"command": command}, None, "PostToolUseFailure", error=error)
        return self.tool("Bash", {"command": command}, {"stdout": output})

    def recall(self, text):
        return self.tool("mcp__holdover__memory_search", {"query": "a"}, [{"type": "text", "text": text}])
