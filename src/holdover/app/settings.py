"""`config.toml`, under `HOLDOVER_<SECTION>__<KEY>` from the environment."""

import ipaddress
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from holdover.errors import HoldoverError
from holdover.handover import frame
from holdover.handover.profiles import Mode
from holdover.privacy.decode import MAX_DEPTH, decode_text
from holdover.privacy.scrub import TOOL_BYTES
from holdover.search.embeddings.embedder import DEFAULT_MODEL


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _in_either_spelling(cls, given: Any) -> Any:
        """The environment's names come in lower case, so `minScore` is `minscore` there."""
        return _recognised(given, cls, "", []) if given and isinstance(given, dict) else given


class Daemon(_Section):
    host: str = "127.0.0.1"
    port: int = Field(default=37777, ge=0, le=65535)

    @field_validator("host")
    @classmethod
    def _as_address(cls, host: str) -> str:
        return "127.0.0.1" if host == "localhost" else str(ipaddress.ip_address(host.strip("[]")))


class Server(_Section):
    team: bool = False
    names: tuple[Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]+$")], ...] = ()
    trusted_proxies: tuple[str, ...] = ()
    allow_plain_http: bool = False
    certificate: str = Field(default="", pattern=r"^(?:[/~].*)?$")
    key: str = Field(default="", pattern=r"^(?:[/~].*)?$")
    open_metrics: bool = False
    drain_seconds: float = Field(default=0, ge=0, le=600)
    shutdown_seconds: float = Field(default=20, ge=0, le=600)

    @field_validator("trusted_proxies")
    @classmethod
    def _as_networks(cls, proxies: tuple[str, ...]) -> tuple[str, ...]:
        """uvicorn would take a mistyped one for a name, and trust nobody without a word."""
        return tuple(str(ipaddress.ip_network(proxy, strict=False)) for proxy in proxies)

    @model_validator(mode="after")
    def _is_complete(self) -> "Server":
        if self.key and not self.certificate:
            raise ValueError("a key needs its certificate")
        return self


class Logs(_Section):
    format: Literal["text", "json"] = "text"


class Capture(_Section):
    skip_tools: tuple[str, ...] = ("ListMcpResourcesTool", "SlashCommand", "Skill", "TodoWrite", "AskUserQuestion")


class Projects(_Section):
    off: tuple[str, ...] = ()
    on: tuple[str, ...] = ()
    opt_in: bool = False


class Continuity(_Section):
    enabled: bool = True
    prompt_interval: int = Field(default=10, ge=1)
    time_interval_ms: int = Field(default=900_000, ge=1)
    max_checkpoints_per_session: int = Field(default=50, ge=1)
    retention_days: float = Field(default=7, ge=0, le=100_000)
    recovery_budget_chars: int = Field(default=2000, ge=200)
    recovery_window_hours: float = Field(default=4, ge=0, le=100_000)


class Context(_Section):
    max_bytes: int = Field(default=frame.DEFAULT_BYTES, ge=500)
    profile: Mode = "default"
    memories: int | None = Field(default=None, ge=0, le=100)
    observations: int = Field(default=8, ge=0, le=100)


class UserPromptSubmit(_Section):
    min_score: float = Field(default=0.8, ge=0, le=1)


class Hooks(_Section):
    user_prompt_submit: UserPromptSubmit = UserPromptSubmit()


class Embeddings(_Section):
    enabled: bool = True
    model: str = DEFAULT_MODEL
    idle_seconds: float = Field(default=300, ge=0)
    min_similarity: float = Field(default=0.3, ge=0, le=1)


class Learning(_Section):
    quiet_minutes: float = Field(default=60, gt=0, le=1_000_000)


class Model(_Section):
    provider: Literal["", "anthropic", "openai", "claude-agent-sdk"] = ""
    name: str = ""
    base_url: str = Field(default="", pattern=r"^(?:https?://.+)?$")
    api_key: str = Field(default="", repr=False)
    daily_tokens: int = Field(default=200_000, ge=0)
    timeout_seconds: float = Field(default=60, gt=0, le=500)
    json_schema: bool = True

    @model_validator(mode="after")
    def _is_complete(self) -> "Model":
        if self.provider == "openai" and not self.name:
            raise ValueError("the openai provider needs a name")
        if self.provider in ("anthropic", "openai") and not (self.api_key or self.base_url):
            raise ValueError(f"the {self.provider} provider needs an api_key, or a base_url")
        return self


class Retention(_Section):
    tool_output_days: float = Field(default=90, ge=0, le=100_000)


class Auth(_Section):
    require_token: bool = False
    trust_local_users: bool = False


class Signet(_Section):
    staging_root: str = Field(default="/tmp/signet", pattern=r"^[/~].*[^/]")
    transcript_bytes: int = Field(default=400_000, ge=1)


class Editor(_Section):
    state_dir: str = Field(default="", pattern=r"^(?:[/~].*)?$")


class Artifacts(_Section):
    native_sessions: bool = False


class Limits(_Section):
    request_bytes: int = Field(default=32 << 20, ge=1024)
    token_requests_per_minute: int = Field(default=600, ge=0)
    local_requests_per_minute: int = Field(default=0, ge=0)
    json_depth: int = Field(default=MAX_DEPTH, ge=10, le=MAX_DEPTH)
    transcript_line_bytes: int = Field(default=64 << 20, ge=1024)
    tool_output_bytes: int = Field(default=TOOL_BYTES, ge=256)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="HOLDOVER_", env_nested_delimiter="__", extra="ignore", frozen=True)

    daemon: Daemon = Daemon()
    server: Server = Server()
    logs: Logs = Logs()
    capture: Capture = Capture()
    projects: Projects = Projects()
    continuity: Continuity = Continuity()
    context: Context = Context()
    hooks: Hooks = Hooks()
    embeddings: Embeddings = Embeddings()
    learning: Learning = Learning()
    model: Model = Model()
    retention: Retention = Retention()
    auth: Auth = Auth()
    signet: Signet = Signet()
    editor: Editor = Editor()
    artifacts: Artifacts = Artifacts()
    limits: Limits = Limits()

    @property
    def is_team_server(self) -> bool:
        """Whether other machines call it. Then it demands tokens, and keeps away from this machine's files."""
        return self.server.team or not ipaddress.ip_address(self.daemon.host).is_loopback

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def load(path: Path) -> tuple[Settings, list[str]]:
    """The settings, and the keys in the file that mean nothing."""
    try:
        written = tomllib.loads(decode_text(path.read_bytes(), "the file")) if path.exists() else {}
    except (OSError, ValueError) as error:
        raise HoldoverError(f"{path} cannot be read: {error}. It was left untouched; fix or remove it.") from error
    unknown: list[str] = []
    known = _recognised(written, Settings, "", unknown)
    if (port := os.environ.get("HOLDOVER_PORT")) and isinstance(known.setdefault("daemon", {}), dict):
        known["daemon"]["port"] = port
    try:
        return Settings(**known), unknown
    except ValidationError as error:
        problems = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise HoldoverError(f"a setting in {path} or in the environment is wrong. {problems}.") from None
    except SettingsError as error:
        raise HoldoverError(f"a HOLDOVER_ variable is wrong: {error}. A list is written as JSON.") from error


def _recognised(written: dict[str, Any], model: type[BaseModel], prefix: str, unknown: list[str]) -> dict[str, Any]:
    """Also takes `promptInterval` for `prompt_interval`, as the continuity protocol spells it."""
    names = {name.replace("_", ""): name for name in model.model_fields}
    known = {}
    for key, value in written.items():
        if (name := names.get(key.lower().replace("_", ""))) is None:
            unknown.append(prefix + key)
        elif isinstance(value, dict) and isinstance(section := model.model_fields[name].default, BaseModel):
            known[name] = _recognised(value, type(section), f"{prefix}{name}.", unknown)
        else:
            known[name] = value
    return known
