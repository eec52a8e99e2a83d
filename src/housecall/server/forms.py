"""Forms, as browsers post them when they hold no file."""

from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Depends, HTTPException, Request
from starlette.datastructures import ImmutableMultiDict

MOST_FIELDS = 5000  # a split has one for each alert that is ticked

Fields = ImmutableMultiDict[str, str]


def is_form(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("application/x-www-form-urlencoded")


async def read_form(request: Request) -> Fields:
    """Line ends come back as they were typed: a browser sends each as CR LF."""
    if not (body := await request.body()):
        return Fields()
    if not is_form(request):
        raise HTTPException(415, "Send the form as application/x-www-form-urlencoded.")
    try:
        pairs = parse_qsl(body.decode(errors="replace"), keep_blank_values=True, max_num_fields=MOST_FIELDS)
    except ValueError:
        raise HTTPException(400, f"The form has more than {MOST_FIELDS:,} fields.") from None
    return Fields([(name, value.replace("\r\n", "\n")) for name, value in pairs])


Form = Annotated[Fields, Depends(read_form)]
