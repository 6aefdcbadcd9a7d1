"""Writes the schemas as the JSON files that ship in the package."""

import json
from pathlib import Path

from shiftfold.plugin.schemas import get_schema

for name in ("request", "result", "fold"):
    Path(__file__).with_name(f"{name}-1.json").write_text(json.dumps(get_schema(name), indent=2) + "\n")
