"""One secret in front of every route: a login for a browser, and a bearer token for a program."""

import hmac
from urllib.parse import parse_qs

from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

VARIABLE = "SE2NET_SECRET"
COOKIE = "se2net-login"
MAX_FORM_BYTES = 4096
CHALLENGE = {"WWW-Authenticate": "Bearer"}
LOGIN = """<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>SE²Net</title><body style="font-family:system-ui;color-scheme:light dark;max-width:20em;margin:20vh auto">
<h1>SE²Net</h1><form method="post" action="login">
<label>Password <input type="password" name="secret" autofocus></label> <button>Log in</button></form>
<p role="alert">{}</p></html>"""


class RequireSecret:
    """ASGI middleware. The cookie is SameSite, so another site cannot use a visitor's login."""

    def __init__(self, app: ASGIApp, secret: str) -> None:
        self.app, self.secret = app, secret
        self.cookie = hmac.new(secret.encode(), COOKIE.encode(), "sha256").hexdigest()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer: ASGIApp
        if scope["type"] == "lifespan" or _is_gradio_starting(scope) or self._admits(HTTPConnection(scope)):
            answer = self.app
        elif (scope.get("method"), scope["path"]) == ("POST", "/login"):
            answer = await self._log_in(Request(scope, receive))
        elif scope["path"] == "/":
            answer = HTMLResponse(LOGIN.format(""), 401, CHALLENGE)
        else:
            answer = PlainTextResponse("log in at /, or send the header Authorization: Bearer SECRET\n", 401, CHALLENGE)
        await answer(scope, receive, send)

    def _admits(self, connection: HTTPConnection) -> bool:
        scheme, _, token = connection.headers.get("authorization", "").partition(" ")
        has_token = scheme.lower() == "bearer" and hmac.compare_digest(token.encode("latin-1"), self.secret.encode())
        return has_token or hmac.compare_digest(connection.cookies.get(COOKIE, "").encode(), self.cookie.encode())

    async def _log_in(self, request: Request) -> Response:
        form = b""
        async for chunk in request.stream():
            if len(form := form + chunk) > MAX_FORM_BYTES:
                break
        given = parse_qs(form.decode("latin-1")).get("secret", [""])[0]
        if not hmac.compare_digest(given.encode(), self.secret.encode()):
            return HTMLResponse(LOGIN.format("That is not the password."), 401, CHALLENGE)
        response = RedirectResponse("./", 303)
        response.set_cookie(COOKIE, self.cookie, httponly=True, samesite="lax", secure=request.url.scheme == "https")
        return response


def _is_gradio_starting(scope: Scope) -> bool:
    """Gradio starts its queue by calling this route itself, once, and with no way to add a header."""
    return scope["path"] == "/gradio_api/startup-events" and not scope["app"].startup_events_triggered
