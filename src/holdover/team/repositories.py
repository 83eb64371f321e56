"""Works out the name by which every machine knows a repository."""

import logging
import os
import re
import subprocess

from holdover.errors import HoldoverError
from holdover.gitdir import normal_remote

log = logging.getLogger(__name__)

# Hosts that spell one repository in several ways: a pattern, its replacement, and an example of each.
SPELLINGS = (
    (r"^(?:www|ssh|altssh)\.(github\.com|gitlab\.com|bitbucket\.org)/", r"\1/", "ssh.github.com/a/b", "github.com/a/b"),
    (
        r"^(?:ssh\.dev\.azure|vs-ssh\.visualstudio)\.com/v3/",
        "dev.azure.com/",
        "ssh.dev.azure.com/v3/a/p/b",
        "dev.azure.com/a/p/b",
    ),
    (
        r"^([^./]+)\.visualstudio\.com/(?:defaultcollection/)?",
        r"dev.azure.com/\1/",
        "a.visualstudio.com/p/_git/b",
        "dev.azure.com/a/p/b",
    ),
    (r"^(dev\.azure\.com/.*)/_git/", r"\1/", "dev.azure.com/a/p/_git/b", "dev.azure.com/a/p/b"),
    (r"^([^/]+)/scm/([^/]+/[^/]+)$", r"\1/\2", "git.example.com/scm/a/b", "git.example.com/a/b"),
)
_REWRITES = [(re.compile(pattern), replacement) for pattern, replacement, *_ in SPELLINGS]


def canonical(remote: str) -> str:
    """Return the one spelling of a repository's URL, or of a name that the user gives."""
    name = normal_remote(remote) or remote.strip().lower()
    for pattern, replacement in _REWRITES:
        name = pattern.sub(replacement, name)
    return name


def name_of(folder: str) -> str:
    """Name a folder's repository by its `origin`, as git and ssh would expand it, or else by its first commit."""
    url = _output("git", "-C", folder, "remote", "get-url", "origin")
    if remote := normal_remote(url):
        host, _, path = remote.partition("/")
        return canonical(f"{host if url.lower().startswith('http') else _real_host(host)}/{path}")
    if roots := _output("git", "-C", folder, "rev-list", "--max-parents=0", "--first-parent", "HEAD").split():
        return f"commit/{roots[-1]}"
    raise HoldoverError(f"{folder} has no git remote or commit to be known by. Give it a name with --as NAME.")


def _real_host(alias: str) -> str:
    """Return the host that an alias in the user's SSH configuration stands for."""
    config = os.path.expanduser("~/.ssh/config")
    settings = _output("ssh", "-G", "-F", config, "--", alias) if os.path.isfile(config) else ""
    found = re.search(r"(?m)^hostname (\S+)", settings)
    return found[1] if found else alias


def _output(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=60, check=True)
    except (OSError, subprocess.SubprocessError) as error:
        log.debug("%s has no answer: %s", command[0], error)
        return ""
    return done.stdout.decode(errors="replace").strip()
