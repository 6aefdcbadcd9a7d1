"""Output names for the networks of version 0.1.0, which were stored with the exporter's generated names."""

from fnmatch import fnmatchcase

# By file name pattern, in output order. This describes 0.1.0: new networks do not belong here.
_VERSION_1_OUTPUT_NAMES = {
    "fusion.onnx": ("dssp", "torsion", "expected"),
    "join.onnx": ("logits",),
    "language_head_*.onnx": ("logits",),
}


def migrate_output_names(file_name: str, stored_names: tuple[str, ...]) -> tuple[str, ...]:
    """Return the current names for a network of 0.1.0, and `stored_names` for any other."""
    for pattern, names in _VERSION_1_OUTPUT_NAMES.items():
        if fnmatchcase(file_name, pattern) and len(names) == len(stored_names) and set(names).isdisjoint(stored_names):
            return names
    return stored_names
