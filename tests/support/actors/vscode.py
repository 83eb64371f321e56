"""Sends what Holdover's extension for VS Code would."""

from support.actors import Base


class Actor(Base):
    """This actor plays a window in which the user chats with `@holdover`."""

    harness = "vscode"
    compacts = False
    run = recall = None

    def hook(self, name, **fields):
        return super().hook(name, injects=name in ("SessionStart", "UserPromptSubmit"), **fields)

    def edit(self, path, text):
        return self.tool("FileSave", {"path": f"{self.cwd}/{path}"}, None)
