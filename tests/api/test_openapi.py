import subprocess
import sys


def test_schemathesis_finds_no_server_error(box, routes):
    routes.hook("session-end", transcript="User: Tell me of the herons", project=str(box.project))
    options = "--checks not_a_server_error --seed 1 --max-examples 15 --phases examples,fuzzing --mode all --no-color"
    command = [
        sys.executable,
        "-m",
        "schemathesis.cli",
        "run",
        f"{routes.client.base_url}/openapi.json",
        *options.split(),
        "--exclude-path=/stream",  # It would wait for the end.
    ]
    done = subprocess.run(command, cwd=box.folder, env=box.environment, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0 and "Fuzzing" in done.stdout, done.stdout[-6000:] + done.stderr
    assert box.settle()["problems"] == [] and "ERROR" not in box.logs()
