"""Signing a browser in and out."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Body, Request, Response

from loadvane.clock import SECOND
from loadvane.web.guard import SESSION_LENGTH, Guard

SESSION_PATH = "/api/v1/session"


@dataclass(frozen=True)
class Session:
    signed_in: bool


def session_routes(guard: Guard) -> APIRouter:
    router = APIRouter(tags=["session"])

    @router.get(SESSION_PATH)
    async def show_session(request: Request) -> Session:
        """Whether this caller would be served."""
        return Session(guard.knows(request))

    @router.post(SESSION_PATH)
    async def sign_in(
        token: Annotated[str, Body(embed=True)], request: Request, response: Response
    ) -> Session:
        """Trade the token for a cookie. Programs need not: they send the token with each request."""
        response.set_cookie(
            guard.cookie,
            guard.sign_in(request, token),
            max_age=SESSION_LENGTH // SECOND,
            # Behind a proxy, only the browser knows that the connection is encrypted.
            secure=request.headers.get("origin", "").startswith("https:"),
            httponly=True,
            samesite="strict",
        )
        return Session(signed_in=True)

    @router.delete(SESSION_PATH)
    async def sign_out(request: Request, response: Response) -> Session:
        guard.sign_out(request)
        response.delete_cookie(guard.cookie)
        return Session(signed_in=False)

    return router
