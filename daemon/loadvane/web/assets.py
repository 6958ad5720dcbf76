"""The console's scripts and styles. Each address holds a digest of the file, so browsers keep it for good."""

from functools import cache
from hashlib import file_digest
from importlib.resources import files
from pathlib import Path

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse

_FILES = {
    "plotly.min.js": ("plotly", "package_data"),
    "charts.js": ("loadvane.report", "assets"),
    "palette.css": ("loadvane.report", "assets"),
    "console.js": ("loadvane.web", "static"),
    "console.css": ("loadvane.web", "static"),
    "icon.svg": ("loadvane.web", "static"),
}


@cache
def asset_address(name: str) -> str:
    with _path_of(name).open("rb") as file:
        return f"assets/{name}?{file_digest(file, 'sha256').hexdigest()[:12]}"


def asset_routes() -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/assets/{name}")
    async def asset(name: str) -> FileResponse:
        if name not in _FILES:
            raise HTTPException(404)
        forever = {"Cache-Control": "public, max-age=31536000, immutable"}
        return FileResponse(_path_of(name), headers=forever)

    return router


def _path_of(name: str) -> Path:
    package, folder = _FILES[name]
    return Path(str(files(package) / folder / name))
