from typing_extensions import disjoint_base

from acl.runtime._engine import Loop

PAD_MODES: dict[str, int]

@disjoint_base
class CopyLoop(Loop): ...

@disjoint_base
class PadLoop(Loop): ...

@disjoint_base
class Im2ColLoop(Loop): ...

@disjoint_base
class IndexLoop(Loop): ...

@disjoint_base
class SequenceLoop(Loop): ...
