"""Spectra. A complex tensor is a pair of real ones, which lasts until its parts or its size are taken."""

from typing import Any

from acl.graph.errors import Unsupported
from acl.graph.tflite.operators import movement  # noqa: F401 (its translations are extended below)
from acl.graph.tflite.translation import BUILT_IN, Site, Translation, translates


def _parts(site: Site) -> list[str]:
    if site.index(0) not in site.scope.complex_parts:
        raise Unsupported("complex numbers that do not come from RFFT2D are not supported")
    return site.scope.complex_parts[site.index(0)]


@translates("RFFT2D")
def real_transform(site: Site) -> None:
    rows, columns = site.numbers(1)
    y = site.emit("DFT", site.emit("Unsqueeze", site.raw(0), [-1]), [columns], [-2], onesided=1)
    # Converters give the transform of one axis as that of images with one row.
    if (rows, *site.tensor(0).signature[-2:-1]) != (1, 1):
        y = site.emit("DFT", y, [rows], [-3])
    parts = site.emit_all(2, "Split", y, axis=-1)
    site.scope.complex_parts[site.entry.outputs[0]] = [site.emit("Squeeze", part, [-1]) for part in parts]


@translates("REAL", "IMAG")
def part(site: Site) -> None:
    site.give_raw(_parts(site)[site.kind == "IMAG"])


@translates("COMPLEX_ABS")
def magnitude(site: Site) -> None:
    site.give_raw(site.emit("Sqrt", site.emit("Add", *(site.emit("Mul", x, x) for x in _parts(site)))))


class _Part(Site):
    """An operator that moves elements, as it acts on one part of its complex first input."""

    def __init__(self, site: Site, part: str) -> None:
        super().__init__(site.scope, site.entry, site.name)
        self.part = part

    def raw(self, position: int, planes: bool = False) -> str:
        return super().raw(position) if position else self.part

    def give_raw(self, x: str, position: int = 0, planes: bool = False) -> None:
        self.scope.complex_parts.setdefault(self.entry.outputs[0], []).append(x)


def _also_on_complex(plain: Translation) -> Translation:
    def translate(site: Site, **options: Any) -> None:
        parts = site.scope.complex_parts.get(site.index(0))
        for each in [_Part(site, part) for part in parts] if parts else [site]:
            plain.translate(each, **options)

    return plain._replace(translate=translate)


for _kind in "EXPAND_DIMS", "RESHAPE", "SLICE", "SQUEEZE", "STRIDED_SLICE", "TRANSPOSE":
    BUILT_IN[_kind] = _also_on_complex(BUILT_IN[_kind])
