"""A minimal host: write a request, run shiftfold, read the result.

Usage: python protocol_host.py SHIFT_FILE [PATH_TO_SHIFTFOLD]
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

shifts, shiftfold = Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else "shiftfold"

with TemporaryDirectory() as directory:
    request_path, result_path = Path(directory, "request.json"), Path(directory, "result.json")
    request = {"schema": "shiftfold.request/1", "input": str(shifts.resolve()), "restraints": True}
    request_path.write_text(json.dumps(request))
    subprocess.run([shiftfold, "plugin", "run", request_path, result_path], capture_output=True, timeout=300)
    result = json.loads(result_path.read_text())

if "error" in result:
    sys.exit(result["error"]["message"])
for chain in result["chains"]:
    print(chain["sequence"], chain["ss"], f"{len(chain['restraints'])} dihedral restraints", sep="\n")
