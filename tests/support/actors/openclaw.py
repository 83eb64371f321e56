"""Sends what Holdover's plugin for OpenClaw would."""

from support.actors import Base

SETTINGS = """// My gateway.
{
  gateway: { mode: 'local', port: 18789, }, // Loopback only.
  plugins: {
    allow: ['voice-call'], /* and no others */
  },
}
"""


class Actor(Base):
    """This actor plays the plugin, and needs no gateway."""

    harness = "openclaw"
    settings = ((".openclaw/openclaw.json", SETTINGS),)
    runtime_path = "plugin"

    def hook(self, name, **fields):
        place = self.folder / ".openclaw" / "agents" / "main" / "sessions" / f"{self.key}.jsonl"
        return super().hook(name, runtime_path=self.runtime_path, transcript_path=str(place), **fields)

    def edit(self, path, text):
        return self.tool("write", {"path": path, "content": text}, {"content": "Successfully wrote"})

    def run(self, command, output, exit_code=0):
        output += f"\n\n(Command exited with code {exit_code})" * bool(exit_code)
        details = {"status": "completed", "exitCode": exit_code}
        return self.tool("exec", {"command": command}, {"content": output, "details": details})

    def recall(self, text):
        return self.tool("holdover__memory_search", {"query": "a"}, {"content": text})
