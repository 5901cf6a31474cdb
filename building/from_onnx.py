"""What acl takes from the onnx package at build time, so that reading a model needs only protobuf."""

import importlib.metadata
import importlib.util
from pathlib import Path

FROM_ONNX = Path("acl/graph/onnx/from_onnx")


def take_from_onnx() -> list[str]:
    """Write what reading models needs from the onnx package, and return the requirements for that.

    An sdist has these files already, so it also builds where onnx has no wheel.
    """
    if Path("PKG-INFO").exists():
        return []
    if importlib.util.find_spec("onnx"):
        import onnx

        schemas = [s for s in onnx.defs.get_all_schemas_with_history() if not s.domain]
        functions = {s.name for s in schemas if s.has_function or s.has_context_dependent_function}
        notices = [f for f in importlib.metadata.files("onnx") or () if f.name in ("LICENSE", "NOTICE")]
        FROM_ONNX.mkdir(exist_ok=True)
        (FROM_ONNX / "descriptor.pb").write_bytes(onnx.ModelProto.DESCRIPTOR.file.serialized_pb)
        (FROM_ONNX / "functions.txt").write_text("\n".join(sorted(functions)))
        heading = f"These files come from ONNX {onnx.__version__}, under its licence.\n\n".encode()
        (FROM_ONNX / "LICENSE").write_bytes(heading + b"\n".join(file.read_binary() for file in notices))
        return []
    return ["onnx>=1.21"]
