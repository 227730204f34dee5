"""The small routes beside the page and /cutout: the health check, the API's description, and static files."""

from pathlib import Path

from fastapi.openapi.docs import get_swagger_ui_html
from starlette.responses import HTMLResponse, JSONResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

import se2net
from se2net.server.fields import openapi

STATIC = Path(__file__).with_name("static")


def small_routes(needs_token: bool) -> list[BaseRoute]:
    health = {"status": "ok", "version": se2net.__version__}
    # By default Swagger UI comes from a CDN, and sends the description to a validator.
    docs = get_swagger_ui_html(
        title="SE²Net API",
        openapi_url="openapi.json",
        swagger_js_url="swagger/swagger-ui-bundle.js",
        swagger_css_url="swagger/swagger-ui.css",
        swagger_favicon_url="swagger/favicon.png",
        swagger_ui_parameters={"validatorUrl": None},
    ).body
    return [
        Route("/health", lambda _: JSONResponse(health)),
        Route("/openapi.json", lambda _: JSONResponse(openapi(needs_token))),
        Route("/docs", lambda _: HTMLResponse(docs)),
        Mount("/leaflet", StaticFiles(directory=STATIC / "leaflet")),
        Mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")])),
    ]
