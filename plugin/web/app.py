"""The routes, and the limits on a request's body."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib.resources import files
from pathlib import Path, PurePath
from typing import Any

import anyio
from fastapi import FastAPI, Response
from fastapi import Request as HttpRequest
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from shiftfold.adapters.writers.formats.result import serialise_json
from shiftfold.core import VERSION
from shiftfold.core.data.errors import InputError, to_input_error
from shiftfold.plugin.fields import spell_form_field, spell_request_key
from shiftfold.plugin.protocol import build_response
from shiftfold.plugin.request import Request, decode_request
from shiftfold.plugin.web import controls, form, soap
from shiftfold.plugin.web.form import MAX_BODY_MIB, Part
from shiftfold.plugin.web.input_roles import inspect_input, suggest_points
from shiftfold.plugin.web.openapi import build_operation
from shiftfold.plugin.web.origin_policy import OriginPolicy
from shiftfold.plugin.web.page_errors import describe_error
from shiftfold.plugin.web.page_jobs import PAGE_JOBS, build_page_request
from shiftfold.plugin.web.page_results import build_page_result
from shiftfold.plugin.web.responses import EventStream, build_error_response, build_http_response, get_status
from shiftfold.plugin.web.scheduler import ProgressSender, Scheduler

UPLOAD_TIMEOUT_S = 60
_BYTES_IN_MIB = 1024 * 1024
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".tab": "text/plain"}


def create_app(blast_db: Path | None = None, origin_policy: OriginPolicy | None = None) -> FastAPI:
    """Return the service. With `blast_db`, a request without a profile gets one from psiblast."""
    # FastAPI's own documentation pages would load scripts from other sites.
    app = FastAPI(title="shiftfold", version=VERSION, docs_url=None, redoc_url=None)
    app.add_middleware(_enforce_origin_policy, origin_policy or OriginPolicy.from_host())
    scheduler = Scheduler()
    _add_rest_route(app, scheduler, blast_db)
    _add_soap_routes(app, scheduler, blast_db)
    _add_page_routes(app, scheduler, blast_db)
    _add_static_routes(app)
    return app


def _enforce_origin_policy(app: ASGIApp, origin_policy: OriginPolicy) -> ASGIApp:
    async def check_origin(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            if scope["type"] == "http":
                origin_policy.check_headers(Headers(scope=scope))
        except InputError as error:
            await build_error_response("request", error)(scope, receive, send)
        else:
            await app(scope, receive, send)

    return check_origin


def _add_rest_route(app: FastAPI, scheduler: Scheduler, blast_db: Path | None) -> None:
    def render_response(request: Request) -> str:
        return serialise_json(build_response(request.with_blast_db(blast_db)))

    @app.post("/api/predict", operation_id="predict", openapi_extra=build_operation())
    async def serve_prediction(http: HttpRequest) -> Response:
        """Predict from an uploaded file, or from a request as JSON."""
        source, content_type = "request", http.headers.get("content-type", "")
        try:
            with scheduler.admit_request():
                request = await _parse_body(http, scheduler, partial(_parse_request, content_type))
                source = request.source
                return build_http_response(await scheduler.run_request(render_response, request, http.receive))
        except Exception as exception:
            spelling = spell_request_key if _get_media_type(content_type) == "application/json" else spell_form_field
            return build_error_response(source, to_input_error(exception).respell_options(spelling))


def _add_soap_routes(app: FastAPI, scheduler: Scheduler, blast_db: Path | None) -> None:
    @app.post("/soap", include_in_schema=False)
    async def serve_soap_call(http: HttpRequest) -> Response:
        try:
            with scheduler.admit_request():
                operation, request = await _parse_body(http, scheduler, soap.parse_call)
                respond = partial(soap.render_response, operation)
                envelope = await scheduler.run_request(respond, request.with_blast_db(blast_db), http.receive)
                return build_http_response(envelope, "text/xml")
        except Exception as exception:
            error = to_input_error(exception).respell_options(spell_form_field)
            status = get_status(error.code)
            # SOAP 1.1 sends a fault as 500. An error of the transport keeps HTTP's own status.
            fault = soap.render_fault(error, is_server_error=status >= 500)
            return build_http_response(fault, "text/xml", 500 if status in (400, 422) else status)

    @app.get("/soap", include_in_schema=False)
    async def serve_wsdl(http: HttpRequest) -> Response:
        return build_http_response(soap.render_wsdl(str(http.url_for("serve_soap_call"))), "text/xml")


def _add_page_routes(app: FastAPI, scheduler: Scheduler, blast_db: Path | None) -> None:
    """These routes are private to the page, and may change with it."""

    def add_query_route(path: str, answer_query: Callable[[Sequence[Part]], dict[str, Any]]) -> None:
        @app.post(path, include_in_schema=False)
        async def serve_query(http: HttpRequest) -> Response:
            try:
                with scheduler.admit_request():
                    document = await scheduler.run_in_worker(partial(answer_query, await _parse_form(http, scheduler)))
                    return build_http_response(serialise_json(document))
            except Exception as exception:
                return build_error_response("request", to_input_error(exception))

    add_query_route("/page/input", inspect_input)
    add_query_route("/page/points", suggest_points)

    @app.post("/page/jobs/{job_name}", include_in_schema=False)
    async def serve_job(job_name: str, http: HttpRequest) -> Response:
        job = PAGE_JOBS.get(job_name)
        if job is None:
            return build_error_response("request", InputError("bad_request", f"the jobs are {', '.join(PAGE_JOBS)}"))

        async def run_job(send_progress: ProgressSender) -> dict[str, Any]:
            parts: list[Part] = []
            try:
                with scheduler.admit_request():
                    parts = await _parse_form(http, scheduler)
                    request = await scheduler.run_in_worker(partial(build_page_request, job, parts))
                    respond = partial(build_page_result, job, parts)
                    return await scheduler.run_request(
                        respond, request.with_blast_db(blast_db), http.receive, send_progress
                    )
            except Exception as exception:
                return {"error": describe_error(to_input_error(exception), job, parts)}

        return EventStream(run_job)


def _add_static_routes(app: FastAPI) -> None:
    package = files("shiftfold.plugin.web")
    resources = {
        f"/{resource.name}": resource
        for resource in [package / "example.tab", *(package / "page").iterdir()]
        if PurePath(resource.name).suffix in _MEDIA_TYPES
    }

    async def serve_resource(http: HttpRequest) -> Response:
        resource = resources[http.scope["route"].path]
        return build_http_response(resource.read_text(encoding="utf-8"), _MEDIA_TYPES[PurePath(resource.name).suffix])

    for path in resources:
        app.add_api_route(path, serve_resource, include_in_schema=False)

    @app.get("/", include_in_schema=False)
    async def serve_page() -> Response:
        return build_http_response(controls.render_page(), "text/html")


async def _parse_body[Result](http: HttpRequest, scheduler: Scheduler, parse: Callable[[bytes], Result]) -> Result:
    return await scheduler.run_in_worker(partial(parse, await _receive_body(http)))


async def _parse_form(http: HttpRequest, scheduler: Scheduler) -> list[Part]:
    return await _parse_body(http, scheduler, partial(form.parse_multipart, http.headers.get("content-type", "")))


async def _receive_body(http: HttpRequest) -> bytes:
    body = bytearray()
    _check_size(int(http.headers.get("content-length", 0)))
    try:
        with anyio.fail_after(UPLOAD_TIMEOUT_S):
            async for chunk in http.stream():
                body += chunk
                _check_size(len(body))
    except TimeoutError, ClientDisconnect:
        raise InputError("slow", f"the request did not arrive within {UPLOAD_TIMEOUT_S} s; send it again") from None
    return bytes(body)


def _check_size(byte_count: int) -> None:
    if byte_count > MAX_BODY_MIB * _BYTES_IN_MIB:
        raise InputError("too_large", f"the service takes {MAX_BODY_MIB} MiB at most; use the command line")


def _get_media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def _parse_request(content_type: str, body: bytes) -> Request:
    match _get_media_type(content_type):
        case "application/json":
            return Request.from_document(decode_request(body))
        case "multipart/form-data":
            return form.build_request(form.parse_multipart(content_type, body))
    raise InputError("media_type", "send multipart/form-data with the field `file`, or a request as application/json")
