"""A picture of a page, with every credential in it painted over."""

from collections.abc import Collection

from playwright.async_api import Frame, Locator, Page

from housecall.core.redaction import is_secret_name, redact

MOST_LINES = 5000  # that are looked through; no window shows as many
MOST_MASKS = 200  # past which the whole frame is painted over

_FIELDS = """fields => fields.map(each => ({
    value: each.value, secret: each.type === "password", names: [each.name, each.labels?.[0]?.innerText ?? ""],
}))"""
# The elements that have text of their own in the window, each with its place among all elements.
_TEXTS = """all => all.flatMap((each, place) => {
    const own = [...each.childNodes].some(node => node.nodeType === Node.TEXT_NODE && node.data.trim());
    const box = own && each.getBoundingClientRect();
    return own && box.bottom >= 0 && box.top <= innerHeight && box.width ? [[place, each.textContent]] : [];
})"""


async def screenshot(page: Page, secrets: Collection[str], seconds: float) -> bytes:
    masks = [mask for frame in page.frames for mask in await _masks(frame, secrets)]
    return await page.screenshot(mask=masks, mask_color="#444", timeout=seconds * 1000)


async def _masks(frame: Frame, secrets: Collection[str]) -> list[Locator]:
    fields, everything = frame.locator("input, textarea"), frame.locator("*")
    masks = [
        fields.nth(place)
        for place, field in enumerate(await fields.evaluate_all(_FIELDS))
        if field["value"]
        and (field["secret"] or _gives_away(field["value"], secrets) or any(map(names_secret, field["names"])))
    ]
    texts = await everything.evaluate_all(_TEXTS)
    masks += [everything.nth(place) for place, text in texts[:MOST_LINES] if _gives_away(text, secrets)]
    return masks if len(masks) <= MOST_MASKS and len(texts) <= MOST_LINES else [frame.locator("html")]


def _gives_away(text: str, secrets: Collection[str]) -> bool:
    return redact(text, secrets) != text


def names_secret(label: str) -> bool:
    return is_secret_name("_".join(label.strip(" :*\n").split()))
