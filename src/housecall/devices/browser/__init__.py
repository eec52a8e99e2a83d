"""Web consoles, worked in Chromium by the roles and labels that a person sees."""

from housecall.devices.browser.connection import Browser

__all__ = ["Browser"]
