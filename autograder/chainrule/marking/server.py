"""The marking page's server. It listens on loopback, and answers only its own page at its secret address."""

import asyncio
import secrets
import signal
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote, urlsplit

import msgspec
from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets
from tornado.web import Application, HTTPError, RequestHandler

from chainrule.errors import UserError, fault_log
from chainrule.gradebook.models import GradebookError, transaction
from chainrule.marking.api import Api, Outdated, Request
from chainrule.marking.classwork import Classwork
from chainrule.marking.marks import Conflict, Marker, login_name
from chainrule.marking.rubric import adopt_rubrics

_STATIC = Path(__file__).with_name("static")
_ACTIONS = "overview|question|deal|release|save|item|work|flag|match|review"
_MAX_REQUEST = 32 << 20
# Windows takes its types from the registry, which may call a script plain text.
_OWN_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
# Nothing that a student hands in is served as a type that can run.
_SHOWN_TYPES = {".pdf": "application/pdf", ".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg"}
_SHOWN_TYPES |= dict.fromkeys((".py", ".txt", ".md", ".ipynb", ".html", ".csv"), "text/plain; charset=utf-8")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; connect-src 'self'; frame-src 'self'; frame-ancestors 'self'; base-uri 'none'; "
    "form-action 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Site:
    def __init__(self, classwork: Classwork, proxy_host: str | None) -> None:
        self.secret = secrets.token_urlsafe(24)
        self.hosts = {"127.0.0.1", "localhost", "::1", *filter(None, [proxy_host])}
        self.is_stale = False
        self._api = self._adopt(classwork)

    def _adopt(self, classwork: Classwork) -> Api:
        with transaction(classwork.course.db_url) as connection:
            adopt_rubrics(connection, classwork, Marker(login_name()))
        return Api(classwork)

    @property
    def api(self) -> Api:
        old = self._api.classwork
        if self.is_stale or old.was_regraded():
            self._api, self.is_stale = self._adopt(Classwork(old.course, old.id)), False
            old.close()
        return self._api

    def close(self) -> None:
        self._api.classwork.close()


class _Guarded(RequestHandler):
    def initialize(self, site: Site) -> None:
        self.site = site

    def set_default_headers(self) -> None:
        for name, value in _HEADERS.items():
            self.set_header(name, value)

    def prepare(self) -> None:
        # Any port will do, since a tunnel can have another.
        host, origin = self.request.host.lower(), self.request.headers.get("Origin")
        if urlsplit(f"//{host}").hostname not in self.site.hosts:
            raise HTTPError(403, reason="This host name is refused. Behind a proxy, use chainrule mark --proxy")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise HTTPError(403, reason="Requests from other sites are refused")
        if not secrets.compare_digest(self.request.path.split("/")[1].encode(), self.site.secret.encode()):
            raise HTTPError(403, reason="Open the link that chainrule mark printed when it last started")

    def log_exception(self, typ: Any, value: Any, tb: Any) -> None:
        if not isinstance(value, HTTPError):
            fault_log().exception("The marking page failed.")

    def get(self) -> None:
        if self.request.path.count("/") > 1:
            raise HTTPError(404)
        self.redirect(f"{self.site.secret}/")


class _Page(_Guarded):
    def get(self, name: str = "") -> None:
        if not (path := _STATIC / (name or "index.html")).is_file():
            raise HTTPError(404)
        self.set_header("Content-Type", f"{_OWN_TYPES[path.suffix]}; charset=utf-8")
        self.write(path.read_bytes())


class _File(_Guarded):
    def get(self) -> None:
        name = self.get_argument("name", strip=False)
        try:
            file = self.site.api.files(self.get_argument("id"))[name]
        except (KeyError, UserError):
            raise HTTPError(404) from None
        kind, path = _SHOWN_TYPES.get(PurePosixPath(name).suffix.lower()), PurePosixPath(name)
        self.set_header("Content-Type", kind or "application/octet-stream")
        self.set_header(
            "Content-Disposition", f"{'inline' if kind else 'attachment'}; filename*=UTF-8''{quote(path.name)}"
        )
        self.write(file if isinstance(file, bytes) else file.read_bytes())


class _Action(_Guarded):
    def post(self, action: str) -> None:
        try:
            request, api = msgspec.json.decode(self.request.body, type=Request), self.site.api
            if request.question and request.question not in api.classwork.questions:
                raise Conflict("The assignment has changed since it was shown.")
            with transaction(api.classwork.course.db_url) as connection:
                reply = getattr(api, action)(connection, request)
        except (UserError, msgspec.DecodeError) as error:
            self.site.is_stale |= isinstance(error, Outdated)
            self.set_status(503 if isinstance(error, GradebookError) else 409 if isinstance(error, Conflict) else 400)
            reply = {"error": str(error)}
        except Exception:
            fault_log().exception("The marking page failed.")
            self.set_status(500)
            reply = {"error": "The server failed. Its terminal says why."}
        # The transaction has been committed, so a mark is on disk before the page hears of it.
        self.set_header("Content-Type", "application/json")
        self.write(msgspec.json.encode(reply))


async def serve(site: Site, port: int, ready: Callable[[int], None]) -> None:
    """Until it is interrupted or terminated. `ready` is told the port."""
    try:
        sockets = bind_sockets(port, "127.0.0.1")
    except OSError as error:
        raise UserError(f"Port {port} cannot be used: {error.strerror}. Give another --port.") from None
    routes = [(rf"/[^/]+/api/({_ACTIONS})", _Action), (r"/[^/]+/file", _File), (r"/[^/]+/(\w+\.(?:js|css)|)", _Page)]
    handlers: Any = [(pattern, handler, {"site": site}) for pattern, handler in [*routes, (r"/.*", _Guarded)]]
    # A log of requests would hold the secret.
    server = HTTPServer(Application(handlers, log_function=lambda handler: None), max_body_size=_MAX_REQUEST)
    server.add_sockets(sockets)
    stopped, loop = asyncio.Event(), asyncio.get_running_loop()
    # The loop's own `add_signal_handler` is missing on Windows.
    earlier_handlers = {
        stop: signal.signal(stop, lambda *_: loop.call_soon_threadsafe(stopped.set))
        for stop in (signal.SIGINT, signal.SIGTERM)
    }
    ready(sockets[0].getsockname()[1])
    await stopped.wait()
    for stop, handler in earlier_handlers.items():  # A second Ctrl-C may come after the loop has closed.
        signal.signal(stop, handler)
    server.stop()
