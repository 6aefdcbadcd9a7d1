"""The HTML report of a comparison, a ranking or a titration: one file that has no script and loads nothing."""

import base64
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files

from shiftfold.adapters.output.atomic_writes import to_bytes
from shiftfold.adapters.text_formatting import format_list
from shiftfold.adapters.writers.identifiers import PROGRAM
from shiftfold.adapters.writers.rendered_result import RenderedResult
from shiftfold.plugin.web.form import Part
from shiftfold.plugin.web.page_jobs import PageJob

_MAX_LEADING_LINE_COUNT = 40  # a longer summary follows the figure, which would otherwise be out of view


def render_job_report(
    job: PageJob,
    parts: Sequence[Part],
    rendered: RenderedResult,
    figure_svg: str | bytes,
    rejections: Sequence[str],
) -> str:
    style = (files("shiftfold.plugin.web") / "page" / "job_report.css").read_text(encoding="utf-8")
    title = escape(job.request_job.title if job.request_job else job.label)
    # A data URL has no origin, so nothing in the image can act on the page.
    figure_url = "data:image/svg+xml;base64," + base64.b64encode(to_bytes(figure_svg)).decode()
    figure, lines = f'<img alt="The figure of the result" src="{figure_url}">', rendered.summary.splitlines()
    summary = "<pre>" + "".join(f"<span>{escape(line)}</span>" for line in lines) + "</pre>"
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · shiftfold</title><style>{style}</style></head>
<body><header><h1>{title}</h1><p>{PROGRAM}</p></header>
{_render_list("Left out", rejections, "rejected")}
{_render_list("Notes that affect the result", (str(note) for note in rendered.notes if not note.routine), "warnings")}
{figure + summary if len(lines) > _MAX_LEADING_LINE_COUNT else summary + figure}
{_render_list("Inputs and options", _describe_form(job, parts))}
{_render_list("Routine notes", (str(note) for note in rendered.notes if note.routine))}
</body></html>
"""


def _render_list(title: str, texts: Iterable[str], class_name: str = "details") -> str:
    items = "".join(f"<li>{escape(text)}</li>" for text in texts)
    return f'<section class="{class_name}"><h2>{title}</h2><ul>{items}</ul></section>' if items else ""


def _describe_form(job: PageJob, parts: Sequence[Part]) -> list[str]:
    label_by_field = {field.form_name: field.spec.display_label for field in job.fields}
    options = [
        f"{label_by_field[part.field]}: {part.content.decode(errors='replace')}"
        for part in parts
        if part.field in label_by_field
    ]
    return [f"Files: {format_list(part.file_name for part in parts if part.file_name)}", *options]
