"""Find the faces in a photo with MediaPipe's BlazeFace, and draw them.

pip install "acl-kernels[examples,tflite]"
pip install --no-deps 'mediapipe<=0.10.21'    # Only its model file is read. Later releases have none.
python examples/detect.py PHOTO faces.png
"""

import argparse
import importlib.metadata
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageOps

import acl

Floats = NDArray[np.float32]

MODEL = "mediapipe/modules/face_detection/face_detection_full_range_sparse.tflite"
# The model sees a square, and proposes one face for each cell of it. In pixels.
SIDE, CELL = 192, 4
LEAST_SCORE, MOST_OVERLAP = 0.6, 0.3


def find_faces(network: acl.Network, photo: NDArray[np.uint8]) -> tuple[Floats, Floats, Floats]:
    """Each face's score, its box (x1, y1, x2, y2), and the (x, y) of its eyes, nose, mouth and ears."""
    x = acl.preprocess(photo[None], SIDE, fit="letterbox", mean=0.5, std=0.5, antialias=True)
    regressions, logits = network(x)
    # A proposal has a box's centre, its size, and six points. Places count from the cell's centre.
    pairs, scores = regressions.reshape(-1, 8, 2), acl.sigmoid(logits.reshape(-1))
    cells = np.indices((SIDE // CELL,) * 2, np.float32)[::-1].reshape(2, -1).T
    places = pairs + (cells[:, None] + 0.5) * CELL
    boxes = np.hstack([places[:, 0] - pairs[:, 1] / 2, places[:, 0] + pairs[:, 1] / 2])
    kept = acl.non_max_suppression(boxes, scores, MOST_OVERLAP, score_threshold=LEAST_SCORE)
    return (
        scores[kept],
        acl.boxes_to_frame(boxes[kept], photo.shape[:2], SIDE, fit="letterbox"),
        acl.boxes_to_frame(places[kept, 2:], photo.shape[:2], SIDE, fit="letterbox"),
    )


def draw(image: Image.Image, boxes: Floats, points: Floats) -> None:
    pen, width = ImageDraw.Draw(image), max(1, max(image.size) // 256)
    for box in boxes.tolist():
        pen.rectangle(box, outline="lime", width=width)
    for x, y in points.reshape(-1, 2).tolist():
        pen.ellipse((x - width, y - width, x + width, y + width), fill="red")


def main() -> None:
    parser = argparse.ArgumentParser(description="Print the faces in a photo, and draw them on a copy.")
    parser.add_argument("photo", type=Path)
    parser.add_argument("copy", type=Path, nargs="?", default="faces.png", help="by default faces.png")
    options = parser.parse_args()
    try:
        network = acl.load(str(importlib.metadata.distribution("mediapipe").locate_file(MODEL)))
    except (importlib.metadata.PackageNotFoundError, FileNotFoundError):
        parser.error("the model is missing; pip install --no-deps 'mediapipe<=0.10.21'")
    try:
        with Image.open(options.photo) as opened:
            image = ImageOps.exif_transpose(opened).convert("RGB")
    except OSError as error:
        parser.error(f"cannot read {options.photo}: {error}")
    scores, boxes, points = find_faces(network, np.asarray(image))
    draw(image, boxes, points)
    try:
        image.save(options.copy)
    except (OSError, ValueError) as error:
        parser.error(f"cannot write {options.copy}: {error}")
    for score, (x1, y1, x2, y2) in zip(scores, boxes, strict=True):
        print(f"{score:4.0%}  ({x1:.0f}, {y1:.0f}) to ({x2:.0f}, {y2:.0f})")
    print(f"{len(scores)} found; see {options.copy}")


if __name__ == "__main__":
    main()
