"""Calling shiftfold from a host. Standard library only, for Python 2.7 and 3."""

import base64
import json
import os
import shutil
import subprocess
import tempfile
import threading
import webbrowser

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any  # noqa: F401

COMMAND = ["shiftfold"]
TIMEOUT_S = 300
TITLE = "shiftfold"
DEUTERATION_PROMPT = "Is the protein deuterated?"  # each host asks this so that Enter, and closing the dialog, mean no

# Hosts export PYTHONHOME, library paths and the like, with which shiftfold's Python would load the host's libraries.
INHERITED_VARIABLES = (
    "PATH",
    "HOME",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "TMPDIR",
    "TEMP",
    "TMP",
    "SYSTEMROOT",
    "USERPROFILE",
)
SHIFTFOLD_VARIABLES = ("SHIFTFOLD_MODEL",)


class HostError(Exception):
    """An error to show to the user. `args[0]` is the message."""


def send_request(request):
    # type: (dict[str, Any]) -> dict[str, Any]
    """Send one request through `shiftfold plugin run`, and return its result."""
    directory = tempfile.mkdtemp(prefix="shiftfold-")
    request_path, result_path, log_path = (os.path.join(directory, name) for name in ("request", "result", "log"))
    try:
        with open(request_path, "w") as stream:
            json.dump(dict(request, schema="shiftfold.request/1", summary=True), stream)
        _run_process(COMMAND + ["plugin", "run", request_path, result_path], log_path)
        if not os.path.exists(result_path):
            with open(log_path, "rb") as log:
                raise HostError("shiftfold stopped without a result:\n" + log.read()[-1000:].decode("utf-8", "replace"))
        with open(result_path) as stream:
            result = json.load(stream)  # type: dict[str, Any]
    finally:
        shutil.rmtree(directory, ignore_errors=True)
    if "error" in result:
        raise HostError(result["error"]["message"])
    return result


def _run_process(arguments, log_path):
    # type: (list[str], str) -> None
    environment = {name: os.environ[name] for name in INHERITED_VARIABLES + SHIFTFOLD_VARIABLES if name in os.environ}
    try:
        with open(log_path, "wb") as log:
            process = subprocess.Popen(arguments, env=environment, stdout=log, stderr=log)
    except OSError as error:
        raise HostError("Cannot start %s (%s). Run `shiftfold plugin install` again." % (arguments[0], error.strerror))
    wait_thread = threading.Thread(target=process.wait)  # Python 2's wait() has no timeout
    wait_thread.start()
    wait_thread.join(TIMEOUT_S)
    if wait_thread.is_alive():
        process.kill()
        raise HostError("shiftfold was stopped after %g s. TIMEOUT_S in this script sets the limit." % TIMEOUT_S)


def save_results(result, directory):
    # type: (dict[str, Any], str) -> None
    """Save a result's files in a directory that is shiftfold's own, and open the report in the browser."""
    for item in result["files"]:
        path = os.path.abspath(os.path.join(directory, str(item["name"])))
        try:
            if not os.path.isdir(os.path.dirname(path)):
                os.makedirs(os.path.dirname(path))
            with open(path, "wb") as stream:
                stream.write(item["text"].encode("utf-8") if "text" in item else base64.b64decode(item["base64"]))
        except (IOError, OSError) as error:
            raise HostError("Cannot write %s (%s)." % (path, error.strerror))
        if item["export"] == "html":
            webbrowser.open(path)


def sanitise_name(text):
    # type: (str) -> str
    """Return `text` as a valid name for a directory or a host's object."""
    return "".join(letter if letter.isalnum() else "_" for letter in text)
