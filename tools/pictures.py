"""Run the manual's examples and save the figures that they draw: `python tools/pictures.py [WORD ...]`.

A page links its figures, in the order in which it draws them, as `pictures/NAME.png`.
"""

import doctest
import io
import re
import sys
from pathlib import Path

from matplotlib import pyplot
from PIL import Image

DOCS = Path(__file__).parents[1] / "docs"


def save_small(png: bytes, path: Path) -> None:
    """Save a picture in 128 colours, which is enough for a plot and takes far less room."""
    image = Image.open(io.BytesIO(png)).convert("RGB")
    image.quantize(128, Image.Quantize.FASTOCTREE).save(path, optimize=True)


def renew(page: Path, links: list[str]) -> None:
    """Run the examples of `page`, and save each figure under its link."""
    if doctest.testfile(str(page), module_relative=False, encoding="utf-8", report=False).failed:
        sys.exit(f"an example of {page.name} fails, so its pictures stay as they are")
    numbers = pyplot.get_fignums()
    if len(numbers) != len(links):
        sys.exit(f"{page.name} draws {len(numbers)} figures, but links {len(links)}")
    for number, link in zip(numbers, links, strict=True):
        png = io.BytesIO()
        pyplot.figure(number).savefig(png, format="png")
        save_small(png.getvalue(), DOCS / link)
    pyplot.close("all")


def main() -> None:
    pyplot.switch_backend("Agg")
    pyplot.rcParams["figure.figsize"] = 6.4, 4.2
    for page in sorted(DOCS.glob("*.md")):
        links = re.findall(r"\]\((pictures/\S+\.png)\)", page.read_text("utf-8"))
        is_wanted = len(sys.argv) == 1 or any(word in page.stem for word in sys.argv[1:])
        if links and is_wanted:
            print(f"# {page.name}", flush=True)
            renew(page, links)


if __name__ == "__main__":
    main()
