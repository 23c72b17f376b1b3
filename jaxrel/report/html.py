"""A page as HTML that needs no other file, no network and no script."""

import base64
import io
from collections.abc import Sequence
from importlib.metadata import version

import jinja2

from jaxrel.plot.axes import save_panels
from jaxrel.report.page import Figure, Page


def _image(figure: Figure) -> str:
    png = io.BytesIO()
    save_panels([figure.draw], png, "png", size=(5.2, 3.9))
    return base64.b64encode(png.getvalue()).decode()


def render(page: Page, command: str, seed: object, notes: Sequence[str]) -> str:
    """The HTML of `page`, with what is needed to make it again."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("jaxrel.report", "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    return templates.get_template("page.html").render(
        page=page,
        images=[(_image(figure), figure.meaning) for figure in page.figures],
        versions={name: version(name) for name in ("jaxrel", "jax")},
        command=command,
        seed=seed,
        notes=notes,
    )
