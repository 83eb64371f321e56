"""Sends the hooks that Windsurf would."""

import uuid

from support.actors import Base
from support.claude import context


class Actor(Base):
    """This actor plays Cascade, Windsurf's agent."""

    harness = "windsurf"
    settings = ((".codeium/windsurf/hooks.json", '{"hooks": {"pre_user_prompt": [{"command": "beep"}]}}'),)
    injects = compacts = sees_failures = False

    def act(self, name, **info):
        payload = {"agent_action_name": name, "trajectory_id": self.key, "execution_id": self.turn, "tool_info": info}
        return context(self.send(payload, {"DEVIN_PROJECT_DIR": self.cwd}))

    def start(self):
        return ""

    compact = end = start

    def prompt(self, text):
        self.turn = str(uuid.uuid4())
        return self.act("pre_user_prompt", user_prompt=text)

    def edit(self, path, text):
        return self.act(
            "post_write_code", file_path=f"{self.cwd}/{path}", edits=[{"old_string": "", "new_string": text}]
        )

    def run(self, command, output, exit_code=0):
        return self.act("post_run_command", command_line=command, cwd=self.cwd)

    def recall(self, text):
        return self.act("post_mcp_tool_use", mcp_server_name="holdover", mcp_tool_name="memory_search", mcp_result=text)

    def reply(self, text):
        return self.act("post_cascade_response", response=text)
