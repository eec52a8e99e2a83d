"""Signing in and out."""

import re

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from housecall.server.access import Viewer, sign_in, sign_out, signed_in
from housecall.server.console.drawing import Frame, View, draw
from housecall.server.forms import Form

FIRST_PAGE = "/incidents"
_OWN_ADDRESS = re.compile(r"/[a-z][\w./%?&=+~*-]{0,2000}", re.ASCII)  # a browser reads `//` and `/\` as another host

router = APIRouter()


@router.get("/")
async def root() -> Response:
    return RedirectResponse(FIRST_PAGE, 303)


@router.get("/sign-in")
async def sign_in_page(request: Request, next: str = "") -> Response:
    if await signed_in(request):
        return RedirectResponse(_own(next), 303)
    return draw(View("sign_in.html", next=_own(next)), Frame.of(request))


@router.post("/sign-in")
async def begin_session(request: Request, form: Form) -> Response:
    wanted = _own(form.get("next") or "")
    response = RedirectResponse(wanted, 303)
    try:
        await sign_in(request, response, form.get("token") or "")
    except HTTPException as refusal:
        known = Frame.of(request)
        frame = Frame(known.now, known.address, problem=refusal.detail)
        return draw(View("sign_in.html", next=wanted), frame, refusal.status_code)
    return response


@router.post("/sign-out")
async def end_session(request: Request, _: Viewer) -> Response:
    response = RedirectResponse("/sign-in", 303)
    await sign_out(request, response)
    return response


def _own(address: str) -> str:
    return address if _OWN_ADDRESS.fullmatch(address) else FIRST_PAGE
