"""One gate in front of every route, Gradio's included."""

import hmac
import ipaddress
import re
import socket

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Gradio needs inline and evaluated scripts; no other origin is ever allowed.
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; script-src 'self' 'unsafe-inline' "
    "'unsafe-eval'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "font-src 'self' data:; worker-src 'self' blob:; object-src 'none'; base-uri 'self'; "
    "form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# Gradio's other routes read files, fetch addresses or keep uploads; the page needs none of them.
NEEDED = re.compile(
    r"/(?:|config|theme\.css|favicon\.ico|(?:api|page|vendor|assets|static|svelte)/.*"
    r"|gradio_api/(?:info|cancel|queue/join|queue/data|heartbeat/\w+))"
)


class Gate:
    def __init__(self, app: ASGIApp, token: str, host: str, port: int) -> None:
        self.app, self.token = app, token
        self.cookie = f"slicechat-{port}"  # cookies do not tell ports apart
        self.loopback_only = host == "localhost" or _is_address(host, loopback=True)
        self.names = {"localhost", host.lower()}
        if not self.loopback_only:
            self.names |= {socket.gethostname().lower(), socket.getfqdn().lower()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        request = HTTPConnection(scope)
        if refusal := self._refusal(request):
            return await PlainTextResponse(*refusal, headers=HEADERS)(scope, receive, send)

        async def guarded(message: Message) -> None:
            is_page = scope["path"] == "/"
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(HEADERS)
                if is_page or scope["path"].startswith("/api/"):
                    headers["Cache-Control"] = "no-store"  # no patient data in the browser's cache
                if is_page:
                    cookie = f"{self.cookie}={self.token}; Path=/; HttpOnly; SameSite=Strict"
                    headers.append("Set-Cookie", cookie)
            await send(message)

        await self.app(scope, receive, guarded)

    def _refusal(self, request: HTTPConnection) -> tuple[str, int] | None:
        host = request.headers.get("host", "")
        name = re.sub(r":\d+$", "", host).strip("[]").lower()
        if name not in self.names and not _is_address(name, self.loopback_only):
            return "slicechat is not served under this host name.", 403
        if request.headers.get("origin", f"//{host}").partition("//")[2] != host:
            return "Requests from other pages are refused.", 403
        offered = (
            request.query_params.get("token", ""),
            request.cookies.get(self.cookie, ""),
            request.headers.get("authorization", "").removeprefix("Bearer "),
        )
        if not any(hmac.compare_digest(text.encode(), self.token.encode()) for text in offered):
            return "Open the address that slicechat printed, with its token.", 401
        return None if NEEDED.fullmatch(request.scope["path"]) else ("Not found.", 404)


def _is_address(name: str, loopback: bool) -> bool:
    """Unlike a name, an address cannot be pointed at this machine by someone else."""
    try:
        return ipaddress.ip_address(name).is_loopback or not loopback
    except ValueError:
        return False
