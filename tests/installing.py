"""Clean environments, and commands that must succeed in them."""

import subprocess
import sys

UV = [sys.executable, "-m", "uv", "--quiet"]


def run(*command, **options):
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def environment_with(folder, *requirements):
    """Returns the folder of its programs."""
    run(*UV, "venv", "--python", sys.executable, folder)
    run(*UV, "pip", "install", "--python", folder, "--compile-bytecode", *requirements)
    return folder / "bin"
