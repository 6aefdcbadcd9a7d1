"""`shiftfold serve`."""

import socket
from pathlib import Path
from typing import Annotated

import typer

from shiftfold.commands.messages import print_status
from shiftfold.core.data.errors import InputError, make_missing_extra_error


def run_command(
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 takes any free one.")] = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on. There is no log-in.")] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, typer.Option(help="Also answer to this host name, such as a proxy's. May be repeated.")
    ] = None,
    blast_db: Annotated[Path | None, typer.Option(help="Make profiles with psiblast on this database.")] = None,
) -> None:
    """Serve a page, REST and SOAP. Nothing is stored."""
    try:
        import uvicorn

        from shiftfold.plugin.web.app import create_app
        from shiftfold.plugin.web.origin_policy import OriginPolicy
    except ModuleNotFoundError as error:
        raise make_missing_extra_error(f"the service needs {error.name}", "web") from None
    if blast_db:
        from shiftfold.adapters.programs.psiblast import run_search

        run_search("ACDEF", blast_db)  # a missing program or database is reported at start-up, to the operator
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        message = f"cannot listen on {host}, port {port} ({error.strerror}); choose another --port or --host"
        raise InputError("no_port", message) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # else each answer waits 40 ms for an ACK
    name = f"[{host}]" if ":" in host else host
    print_status(f"Serving on http://{name}:{listener.getsockname()[1]}/ until Ctrl+C")
    app = create_app(blast_db, OriginPolicy.from_host(host, allow_host or ()))
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])
