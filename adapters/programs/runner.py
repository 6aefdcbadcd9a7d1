"""Running an external program."""

import os
import subprocess
from collections.abc import Mapping
from string.templatelib import Template

from shiftfold.core.data.errors import InputError


def run_program(
    command: list[str], package: str, hint: str | Template, stdin: str = "", env: Mapping[str, str] = {}
) -> str:
    """Run `command` and return its stdout. `package` is its Debian package, and `hint` is shown if it fails."""
    try:
        process = subprocess.run(
            command, input=stdin, capture_output=True, text=True, errors="replace", env={**os.environ, **env}
        )
    except OSError:
        message = f"{command[0]} is not on PATH; install it (Debian and Ubuntu: apt install {package})"
        raise InputError("no_program", message) from None
    if process.returncode:
        raise InputError("program_failed", t"{command[0]} failed ({' '.join(process.stderr.split())[-300:]}); {hint}")
    return process.stdout
