"""HTTP responses: their status codes and headers, and the stream of events that the page reads."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from fastapi import Response
from starlette.types import Receive, Scope, Send

from shiftfold.adapters.writers.formats.result import build_error_result, serialise_json
from shiftfold.core.data.errors import InputError
from shiftfold.plugin.web.scheduler import ProgressSender

_STATUS_BY_CODE = {
    "bad_request": 400,
    "unknown_version": 400,
    "path_refused": 400,
    "foreign_site": 403,
    "slow": 408,
    "too_large": 413,
    "media_type": 415,
    "internal": 500,
    "busy": 503,
}
_INPUT_ERROR_STATUS = 422
# A report's frame inherits this policy, and its scripts and styles are inline.
_CONTENT_SECURITY_POLICY = (
    "default-src 'self' 'unsafe-inline'; img-src data:; object-src 'none'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _CONTENT_SECURITY_POLICY,
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def get_status(error_code: str) -> int:
    return _STATUS_BY_CODE.get(error_code, _INPUT_ERROR_STATUS)


def build_http_response(content: str, media_type: str = "application/json", status: int = 200) -> Response:
    headers = _HEADERS | ({"Retry-After": "1"} if status == _STATUS_BY_CODE["busy"] else {})
    return Response(content.encode(errors="replace"), status, headers, media_type)


def build_error_response(source: str, error: InputError) -> Response:
    return build_http_response(serialise_json(build_error_result(source, error)), status=get_status(error.code))


class EventStream(Response):
    """JSON Lines: any number of `progress` events, then the document that `produce` returns.

    The headers are sent with the first line, so an `error` that precedes all progress has its own status.
    """

    def __init__(self, produce: Callable[[ProgressSender], Awaitable[Mapping[str, Any]]]) -> None:
        super().__init__(media_type="application/jsonl", headers=_HEADERS | {"X-Accel-Buffering": "no"})
        del self.headers["content-length"]
        self._produce = produce

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_started = False

        async def send_event(event: Mapping[str, Any]) -> None:
            nonlocal has_started
            if not has_started:
                has_started = True
                status = get_status(event["error"]["code"]) if "error" in event else 200
                await send({"type": "http.response.start", "status": status, "headers": self.raw_headers})
            line = serialise_json(dict(event)).rstrip("\n").encode(errors="replace") + b"\n"
            await send({"type": "http.response.body", "body": line, "more_body": "progress" in event})

        async def send_progress(description: str, percent: int) -> None:
            await send_event({"progress": {"description": description, "percent": percent}})

        await send_event(await self._produce(send_progress))
