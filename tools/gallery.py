"""Run the notebooks at full size and save their pictures: `python tools/gallery.py [WORD ...]`."""

import base64
import io
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from PIL import Image

ROOT = Path(__file__).parents[1]


def main() -> None:
    for path in sorted((ROOT / "notebooks").glob("*.ipynb")):
        if len(sys.argv) > 1 and not any(word in path.stem for word in sys.argv[1:]):
            continue
        notebook = NotebookClient(nbformat.read(path, 4), timeout=None).execute()
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        print(f"# {path.stem}\n", *(output.text for output in outputs if output.get("name") == "stdout"), flush=True)
        pictures = [output.data["image/png"] for output in outputs if "image/png" in output.get("data", {})]
        for number, picture in enumerate(pictures, 1):
            image = Image.open(io.BytesIO(base64.b64decode(picture))).convert("RGB")
            small = image.quantize(128, Image.Quantize.FASTOCTREE)
            small.save(ROOT / "docs/gallery" / f"{path.stem}_{number}.png", optimize=True)


if __name__ == "__main__":
    main()
