import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

Image = pytest.importorskip("PIL.Image")
photos = pytest.importorskip("skimage.data")
published = pytest.importorskip("support.tflite_files").published

pytestmark = pytest.mark.skipif(not published("mediapipe"), reason="needs the models in mediapipe")
SCRIPT = Path(__file__).parents[2] / "examples" / "detect.py"


@pytest.fixture
def detect(tmp_path, monkeypatch, capsys):
    def run(pixels):
        Image.fromarray(pixels).save(tmp_path / "photo.png", compress_level=0)
        monkeypatch.setattr(
            sys, "argv", [str(SCRIPT), str(tmp_path / "photo.png"), str(tmp_path / "copy.bmp")]
        )
        monkeypatch.setitem(sys.modules, "cv2", None)
        runpy.run_path(str(SCRIPT), run_name="__main__")
        boxes = re.findall(r"\((\d+), (\d+)\) to \((\d+), (\d+)\)", capsys.readouterr().out)
        with Image.open(tmp_path / "copy.bmp") as copy:
            return sorted([*map(int, box)] for box in boxes), np.asarray(copy)

    return run


def test_two_astronauts_have_two_faces(detect):
    boxes, copy = detect(np.hstack([photos.astronaut(), photos.astronaut()[:, ::-1]]))
    # Where scikit-image's own cascade of local binary patterns puts her face, and its mirror image.
    np.testing.assert_allclose(boxes, [[178, 74, 265, 161], [759, 74, 846, 161]], atol=20)
    assert all(copy[y1 + 1, (x1 + x2) // 2].tolist() == [0, 255, 0] for x1, y1, x2, _ in boxes)


def test_a_cup_has_none(detect):
    boxes, copy = detect(photos.coffee())
    assert boxes == [] and (copy == photos.coffee()).all()
