"""The page's HTML, whose jobs and controls are generated from the options' declarations."""

import json
from collections.abc import Mapping, Sequence
from html import escape
from importlib.resources import files
from string import Template

from shiftfold.core.data.declarations import OptionSpec
from shiftfold.plugin.fields import FIELDS, RequestField
from shiftfold.plugin.jobs import MAX_REMOTE_MODEL_COUNT
from shiftfold.plugin.web.input_roles import ROLE_LABELS
from shiftfold.plugin.web.page_jobs import PAGE_JOBS, PageJob

_SUGGESTED_NAMES = ("list_name", "chain")  # the page suggests the values that the inputs have
_REMOTE_LIMITS = {"fold_models": (1, MAX_REMOTE_MODEL_COUNT)}  # where the service's are below the declared ones


def render_page() -> str:
    template = Template((files("shiftfold.plugin.web") / "page" / "index.html").read_text(encoding="utf-8"))
    jobs = {
        job.name: {"label": job.label, "slots": [slot._asdict() for slot in job.slots]} for job in PAGE_JOBS.values()
    }
    return template.substitute(
        configuration=escape(json.dumps({"roles": ROLE_LABELS, "jobs": jobs})),
        jobs="\n".join(map(_render_job, PAGE_JOBS.values())),
        sections=_render_sections(),
    )


def _render_job(job: PageJob) -> str:
    state = " checked" if job.request_job is None else ""
    return (
        f'<label class="job"><input type="radio" name="job" value="{job.name}"{state}>'
        f"<b>{job.label}</b><small>{escape(job.description)}</small></label>"
    )


def _list_job_names(field: RequestField) -> list[str]:
    return [job.name for job in PAGE_JOBS.values() if field in job.fields]


def _render_sections() -> str:
    """The groups that a job declares itself come first, and are open."""
    fields_by_group: dict[str, list[RequestField]] = {}
    for field in filter(_list_job_names, FIELDS):
        fields_by_group.setdefault(field.spec.metadata.group, []).append(field)
    job_types = [job.request_job.options_type for job in PAGE_JOBS.values() if job.request_job]
    is_open = {group: fields[0].spec.owner in job_types for group, fields in fields_by_group.items()}
    groups = sorted(fields_by_group, key=lambda group: (not is_open[group], group != "Sample"))
    return "\n".join(_render_section(group, fields_by_group[group], is_open[group]) for group in groups)


def _render_section(group: str, fields: Sequence[RequestField], is_open: bool) -> str:
    section_id = escape("-".join(["group", *group.lower().split()]))
    summary = f'<summary><span>{escape(group)}</span> <span class="changes"></span></summary>'
    body = "\n".join(map(_render_field, fields))
    return f'<details id="{section_id}"{" open" * is_open}>{summary}<div class="fields">\n{body}\n</div></details>'


def _render_field(field: RequestField) -> str:
    name, spec = field.form_name, field.spec
    return (
        f'<div class="field" data-jobs="{" ".join(_list_job_names(field))}">'
        f'<label for="{name}">{escape(spec.display_label)}</label>{_render_control(name, spec)}'
        f'<small id="{name}-help">{escape(_describe_option(field))}</small></div>'
    )


def _describe_option(field: RequestField) -> str:
    spec = field.spec
    limits = _REMOTE_LIMITS.get(field.form_name, spec.metadata.limits)
    if not limits or limits[1] is None or spec.metadata.choice_labels:
        return spec.metadata.help
    return f"{spec.metadata.help} From {limits[0]:.10g} to {limits[1]:.10g}."


def _render_control(name: str, spec: OptionSpec) -> str:
    attributes = f'id="{name}" name="{name}" aria-describedby="{name}-help"'
    if choices := _list_choices(spec):
        items = "".join(f'<option value="{escape(value)}">{escape(text)}</option>' for value, text in choices.items())
        return f"<select {attributes}>{items}</select>"
    if spec.name in _SUGGESTED_NAMES:
        return f'<input {attributes} list="{name}-values" placeholder="All"><datalist id="{name}-values"></datalist>'
    if spec.default not in (None, ()):
        default = ",".join(map(str, spec.default)) if spec.is_list else str(spec.default)
        attributes += f' placeholder="{escape(default)}"'
    if spec.item_type in (int, float) and not spec.is_list and spec.metadata.limits and spec.metadata.limits[0] >= 0:
        attributes += ' inputmode="decimal"'  # that keypad has no minus sign
    return f"<input {attributes}>"


def _list_choices(spec: OptionSpec) -> Mapping[str, str]:
    """Return the labels by value. The default comes first and has the empty value, which is not sent."""
    if spec.metadata.choice_labels:
        return {"" if value == spec.default else value: text for value, text in spec.metadata.choice_labels.items()}
    if spec.item_type is bool:
        labels = {True: "Yes", False: "No", None: "Automatic"}
        return {"": labels[spec.default]} | {
            str(value).lower(): labels[value] for value in (True, False) if value is not spec.default
        }
    if spec.allowed_values and not spec.is_list:
        return {"": str(spec.default or "Automatic")} | {
            str(value): str(value) for value in spec.allowed_values if value != spec.default
        }
    return {}
