"""Signing in with a token, and out."""

import re

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from holdover.agents import tokens
from holdover.api.backend import Given
from holdover.api.guard import PAGES, cookie_name
from holdover.errors import ForbiddenError
from holdover.memory.asking import Name
from holdover.viewer import rendering
from holdover.viewer.page import Done, require_same_origin

router = APIRouter()
_SECONDS = 30 * 24 * 3600
_OURS = re.compile(rf"{PAGES}/[!-~]*")


class SignIn(BaseModel):
    token: Name
    next: Name = ""


@router.get("/sign-in")
def form(request: Request, next: Name = "") -> Response:
    return rendering.respond(request, "sign_in", {"next": next})


@router.post("/sign-in")
def sign_in(request: Request, response: Response, backend: Given, said: SignIn) -> Done:
    require_same_origin(request)
    with backend.database.read() as connection:
        if (caller := tokens.bearer(connection, secret := said.token.strip())) is None:
            raise ForbiddenError("the token is not known, or has been revoked")
    caller.needs("recall")
    name, is_tls = cookie_name(request.scope), request.headers["origin"].lower().startswith("https:")
    response.set_cookie(
        name, tokens.pass_for(secret), _SECONDS, path=PAGES, secure=is_tls, httponly=True, samesite="strict"
    )
    return Done(notice="Signed in.", location=said.next.rstrip("?") if _OURS.fullmatch(said.next) else f"{PAGES}/")


@router.post("/sign-out")
def sign_out(request: Request, response: Response) -> Done:
    require_same_origin(request)
    response.delete_cookie(cookie_name(request.scope), path=PAGES)
    return Done(notice="Signed out.", location=f"{PAGES}/")
