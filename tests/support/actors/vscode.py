from support.actors import Base


class Actor(Base):
    harness = "vscode"
