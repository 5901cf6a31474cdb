"""Non-maximum suppression, alone and as the end of an SSD detector."""

import numpy as np

from acl.core.dtypes import FP32
from acl.graph.errors import Unsupported
from acl.graph.tflite import tables
from acl.graph.tflite.translation import Site, translates, translation_of


@translates("NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5")
def suppress(site: Site) -> None:
    has_scores = site.kind.endswith("5")
    if has_scores and site.numbers(5) != [0]:
        raise Unsupported("soft suppression is not supported")
    indices, scores, count = site.emit_all(3, "acl.PaddedSuppression", *map(site.real, range(5)))
    for position, result in enumerate([indices, scores, count] if has_scores else [indices, count]):
        site.give_cast(result, position)


def _detect(
    site: Site,
    *,
    max_detections: int,
    max_classes_per_detection: int,
    num_classes: int,
    nms_score_threshold: float,
    nms_iou_threshold: float,
    y_scale: float,
    x_scale: float,
    h_scale: float,
    w_scale: float,
    detections_per_class: int = 100,
    use_regular_nms: bool = False,
) -> None:
    def halves(x: str) -> list[str]:
        return [site.emit("Slice", x, [start], [start + 2], [-1]) for start in (0, 2)]

    (shifts, logs), (centres, sides) = halves(site.real(0)), halves(site.real(2))
    shifts = site.emit("Div", shifts, np.array([y_scale, x_scale], FP32))
    centres = site.emit("Add", site.emit("Mul", shifts, sides), centres)
    growth = site.emit("Exp", site.emit("Div", logs, np.array([h_scale, w_scale], FP32)))
    reach = site.emit("Mul", site.emit("Mul", growth, sides), np.array(0.5, FP32))
    results = site.emit_all(
        4,
        "acl.Detections",
        site.emit("Concat", site.emit("Sub", centres, reach), site.emit("Add", centres, reach), axis=-1),
        site.real(1),
        classes=num_classes,
        limit=max_detections,
        classes_per_box=max_classes_per_detection,
        boxes_per_class=detections_per_class if use_regular_nms else 0,
        iou_threshold=nms_iou_threshold,
        # A score that equals the threshold is kept.
        score_threshold=float(np.nextafter(np.float32(nms_score_threshold), np.float32(-np.inf))),
    )
    for position, result in enumerate(results):
        site.give_raw(result, position)


@translates("TFLite_Detection_PostProcess", is_custom=True)
def detect(site: Site) -> None:
    options = tables.custom_options(site.entry.custom_options)
    # Exporters also copy in TensorFlow's own notes on the node.
    options = {key: value for key, value in options.items() if not key.startswith("_")}
    translation_of(_detect).apply(site, options)
