"""Error messages name options by template, so that each interface can spell them its own way."""

import ast
import re

import pytest
from support import ROOT

FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
MESSAGE_VARIABLE = re.compile(r"(.*_)?(message|hint|cause)", re.IGNORECASE)
ERROR_TYPES = ("InputError", "UsageError", "OptionValueError")
SOURCE_PATHS = [
    path for name in ("adapters", "core", "plugin", "src", "training") for path in (ROOT / name).rglob("*.py")
]
# The options that these name exist only on the command line: its own, those of training, and those of `serve`.
EXEMPT_PATHS = (ROOT / "src/shiftfold/commands", ROOT / "training", ROOT / "plugin/web/origin_policy.py")


def list_assigned_names(node):
    targets = node.targets if isinstance(node, ast.Assign) else []
    return [target.id for target in targets if isinstance(target, ast.Name)]


def find_literal_flags(source):
    """Return the flags in the arguments of an error, and in variables named as messages."""
    flags = []
    for node in ast.walk(ast.parse(source)):
        is_error = isinstance(node, ast.Call) and getattr(node.func, "id", None) in ERROR_TYPES
        if is_error or any(map(MESSAGE_VARIABLE.fullmatch, list_assigned_names(node))):
            texts = [str(child.value) for child in ast.walk(node) if isinstance(child, ast.Constant)]
            flags += FLAG.findall(" ".join(texts))
    return flags


def find_templates_in_f_strings(source):
    """Return the t-strings, or the names bound to them, that an f-string would format with `repr`."""
    module = ast.parse(source)
    expressions = []
    for function in (node for node in ast.walk(module) if isinstance(node, ast.FunctionDef)):
        nodes = list(ast.walk(function))
        template_names = {
            name
            for node in (*module.body, *nodes)
            for name in list_assigned_names(node)
            if isinstance(node.value, ast.TemplateStr)
        }
        values = [node.value for node in nodes if isinstance(node, ast.FormattedValue)]
        expressions += [
            ast.unparse(value)
            for value in values
            if isinstance(value, ast.TemplateStr) or getattr(value, "id", None) in template_names
        ]
    return expressions


@pytest.mark.parametrize("source", ["InputError('code', f'{name}: add --chain')", "hint = 'add --chain'"])
def test_a_literal_flag_is_detected(source):
    assert find_literal_flags(source) == ["--chain"]


def test_a_template_in_an_f_string_is_detected():
    assert find_templates_in_f_strings("def fail():\n hint = t'add'\n return f'failed; {hint}'") == ["hint"]


def test_no_library_error_has_a_literal_flag():
    paths = [path for path in SOURCE_PATHS if not any(map(path.is_relative_to, EXEMPT_PATHS))]
    assert paths
    assert [(path, flag) for path in paths for flag in find_literal_flags(path.read_text())] == []


def test_no_f_string_contains_a_template():
    assert SOURCE_PATHS
    assert [(path, name) for path in SOURCE_PATHS for name in find_templates_in_f_strings(path.read_text())] == []
