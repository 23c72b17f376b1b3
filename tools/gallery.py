"""Renew the pictures of the manual and of the notebooks, at full size: `python tools/gallery.py [WORD ...]`."""

import base64
import sys
from pathlib import Path

import nbformat
import pictures
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]


def main() -> None:
    pictures.main()
    for path in sorted((ROOT / "notebooks").glob("*.ipynb")):
        if len(sys.argv) > 1 and not any(word in path.stem for word in sys.argv[1:]):
            continue
        notebook = NotebookClient(nbformat.read(path, 4), timeout=None).execute()
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        printed = [output.text for output in outputs if output.get("name") == "stdout"]
        shown = [output.data["text/plain"] for output in outputs if output.output_type == "execute_result"]
        print(f"# {path.stem}", *printed, *shown, sep="\n", flush=True)
        images = [output.data["image/png"] for output in outputs if "image/png" in output.get("data", {})]
        for number, image in enumerate(images, 1):
            pictures.save_small(base64.b64decode(image), ROOT / "docs/gallery" / f"{path.stem}_{number}.png")


if __name__ == "__main__":
    main()
