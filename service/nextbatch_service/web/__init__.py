"""The web page: static files that call /v1 from the browser, and the cookie that signs it in."""

from importlib import metadata
from pathlib import Path

from flask import Blueprint, Response, render_template, send_file, send_from_directory

from nextbatch_service.web import session

_STATIC = Path(__file__).with_name("static")
_PLOTLY = metadata.distribution("plotly")  # Only its script is needed, so it is never imported.
_YEAR_SECONDS = 365 * 86400
_POLICY = "; ".join(
    (
        "default-src 'none'",
        "script-src 'self'",
        "style-src 'self' 'unsafe-inline'",  # Plotly writes its styles into the page.
        "img-src 'self' data:",
        "connect-src 'self'",
        "base-uri 'none'",
        "form-action 'none'",
        "frame-ancestors 'none'",
    )
)

blueprint = Blueprint("web", __name__, template_folder="templates")
blueprint.register_blueprint(session.blueprint)


@blueprint.get("/")
def page() -> str:
    return render_template("page.html", plotly_version=_PLOTLY.version)


@blueprint.get("/page/<path:name>")
def asset(name: str) -> Response:
    """Browsers check these on each load, so an upgrade never mixes old modules with new."""
    return send_from_directory(_STATIC, name)


@blueprint.get("/favicon.ico")
def icon() -> Response:
    """Browsers ask for this on the pages that name no icon, such as /docs."""
    return asset("icon.svg")


@blueprint.get(f"/page/plotly-{_PLOTLY.version}.js")
def plotly() -> Response:
    script = _PLOTLY.locate_file("plotly/package_data/plotly.min.js")
    return send_file(str(script), max_age=_YEAR_SECONDS)


@blueprint.after_request
def _confine(response: Response) -> Response:
    response.headers["Content-Security-Policy"] = _POLICY
    response.headers["Referrer-Policy"] = "same-origin"
    return response
