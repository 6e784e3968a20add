"""The templates, styles and scripts that pages are made of."""

import base64
import hashlib
import re
from functools import cache
from importlib.resources import files

import jinja2
from markupsafe import Markup, escape


def asset(name: str) -> str:
    return files("phenocast.report").joinpath("templates", name).read_text(encoding="utf-8")


def script_hash(script: str) -> str:
    """For the page's content security policy, under which no other script runs."""
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


@cache
def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["thousands"] = "{:,}".format
    environment.filters["flags"] = _flags_as_code
    return environment.from_string(asset(name))


def _flags_as_code(text: str) -> Markup:
    """Escaped text in which options such as --exclude are set as code, and never broken at a hyphen."""
    return Markup(re.sub(r"(?<![\w-])--[a-z][a-z-]*", r"<code>\g<0></code>", str(escape(text))))
