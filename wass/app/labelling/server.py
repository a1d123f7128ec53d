"""The page's server, for this machine's user alone."""

import secrets
import socket
import threading
from collections.abc import Awaitable, Callable
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import (
    HTMLResponse,
    JSONResponse,
    PlainTextResponse,
    RedirectResponse,
    Response,
)
from starlette.routing import Route

from wass.app.labelling.page import as_jpeg, served_page
from wass.app.labelling.results import Results
from wass.app.labelling.session import Session
from wass.base.text import printable

_LOOPBACK = "127.0.0.1"
_OWN_NAMES = (_LOOPBACK, "localhost")
_SIDES = {"large": 900, "small": 280}  # pixels
_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'",  # the page itself has the rest
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Server:
    """Serves in a thread of its own, from when it is made until `close`."""

    def __init__(self, session: Session, results: Results, port: int) -> None:
        try:
            listener = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            raise OSError(f"cannot use port {port}: {error.strerror}; leave out --port") from error
        token, ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        home = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/"
        self.url = f"{home}?token={token}"
        # Other users can read a browser's command line, so that gets an address that works once.
        self.url_for_once = f"{home}?token={ticket}"
        app = make_app(session, results, token, ticket)
        config = uvicorn.Config(app, log_config=None, access_log=False, lifespan="off", ws="none")
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[listener]], daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join()


def make_app(session: Session, results: Results, token: str, ticket: str) -> Starlette:
    tickets = [ticket]

    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        given = request.query_params.get("token", "").encode()
        response: Response
        if _is_foreign(request):
            response = PlainTextResponse("Requests from other sites are refused.", 403)
        elif secrets.compare_digest(given, token.encode()):
            response = await answer(request)
        elif tickets and secrets.compare_digest(given, tickets[0].encode()):
            tickets.clear()
            response = RedirectResponse(f"/?token={token}")
        else:
            response = PlainTextResponse("Open the whole address that wass label printed.", 403)
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    def picture(request: Request) -> Response:
        number, side = request.path_params["number"], _SIDES.get(request.path_params["size"])
        is_ours = number < len(session.pictures)
        if not (is_ours and side and (jpeg := as_jpeg(session.pictures.paths[number], side))):
            return PlainTextResponse("There is no such picture.", 404)
        kept = {"Cache-Control": "private, max-age=3600"}
        return Response(jpeg, media_type="image/jpeg", headers=kept)

    def state() -> dict[str, Any]:
        return session.state() | {"results": results.state()}

    def changing(change: Callable[..., int | None]) -> Callable[..., dict[str, Any]]:
        return lambda **given: {"revision": change(**given), "state": state()}

    calls: dict[str, Callable[..., Any]] = {
        "state": state,
        "card": session.card,
        "screen": session.screen,
        "counts": session.counts,
        "label": changing(session.label),
        "rename": changing(session.rename),
        "undo": changing(session.undo),
        "finish": changing(results.start),
    }
    routes = [
        Route("/", lambda _: HTMLResponse(served_page())),
        Route("/pictures/{size}/{number:int}", picture),
        *(Route(f"/{name}", _endpoint(call), methods=["POST"]) for name, call in calls.items()),
    ]
    return Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=guard)])


def _is_foreign(request: Request) -> bool:
    """Any port is ours, as SSH may forward another. A site can point its own name at loopback."""
    host = request.headers.get("host", "")
    if host.partition(":")[0] not in _OWN_NAMES:
        return True
    if request.headers.get("origin", f"http://{host}") != f"http://{host}":
        return True
    is_link = request.url.path == "/"  # from a notebook, say
    return not is_link and request.headers.get("sec-fetch-site") in ("same-site", "cross-site")


def _endpoint(call: Callable[..., Any]) -> Callable[[Request], Awaitable[Response]]:
    """The request's JSON holds the call's arguments."""

    async def endpoint(request: Request) -> Response:
        try:
            return JSONResponse(await run_in_threadpool(call, **await request.json()))
        except (TypeError, KeyError) as error:
            return PlainTextResponse(f"a malformed request ({error!r})", 400)
        except ValueError as error:
            return PlainTextResponse(printable(str(error)), 409)
        except OSError as error:
            return PlainTextResponse(printable(str(error)), 507)

    return endpoint
