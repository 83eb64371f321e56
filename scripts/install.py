"""`make install`: an environment that outlives the checkout, `holdover` on the PATH, and the hooks."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent


def run(*command: str | Path, remedy: str = "") -> None:
    if subprocess.run(command, check=False).returncode:
        sys.exit(f"This step failed: {shlex.join(map(str, command))}\n{remedy}".strip())


def put_on_path(folder: Path) -> None:
    if str(folder) in os.environ.get("PATH", "").split(os.pathsep):
        return
    shell, line = Path(os.environ.get("SHELL", "sh")).name, 'export PATH="$HOME/.local/bin:$PATH"'
    if shell == "fish":
        names, line = [".config/fish/conf.d/holdover.fish"], "fish_add_path --path ~/.local/bin"
    else:
        login = ".bash_profile" if (Path.home() / ".bash_profile").exists() else ".profile"
        names = {"zsh": [".zshrc"], "bash": [".bashrc", login]}.get(shell, [".profile"])
    for profile in (Path.home() / name for name in names):
        if not profile.exists() or line.encode() not in profile.read_bytes():
            profile.parent.mkdir(parents=True, exist_ok=True)
            with profile.open("a") as file:
                file.write(f"\n# For holdover\n{line}\n")
    print(f"{folder} is put on the PATH in ~/{names[0]}. Open a new terminal, or run: {line}")


def main() -> None:
    if sys.platform == "win32":
        sys.exit("Holdover does not run on Windows itself. Install it in WSL, and run your agent there too.")
    environment = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "holdover", "venv")
    command, link = environment / "bin/holdover", Path.home() / ".local/bin/holdover"
    print(f"Installing into {environment}", flush=True)
    made_by = environment / "pyvenv.cfg"
    same_python = made_by.exists() and f"version = {sys.version.split()[0]}" in made_by.read_text()
    venv = ["-m", "venv", *([] if same_python else ["--clear"])]
    run(sys.executable, *venv, environment, remedy="On Debian and Ubuntu, install the python3-venv package.")
    extras = f"[{sys.argv[1]}]" if sys.argv[1:] else ""
    pip = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    run(environment / "bin/python", *pip, "-c", CHECKOUT / "constraints.txt", f"{CHECKOUT}{extras}")
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(command)
    run(command, "install")
    put_on_path(link.parent)


if __name__ == "__main__":
    main()
