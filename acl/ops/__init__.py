"""Operators: they pack their weights once, accept any input shape, and are picklable and thread-safe."""

# isort: skip_file

from typing import TYPE_CHECKING

from acl.core import lazy as _lazy

if TYPE_CHECKING:
    from acl.ops.layers.public import Conv2d as Conv2d, ConvTranspose2d as ConvTranspose2d, Linear as Linear
    from acl.ops.layers.public_recurrent import GRU as GRU, LSTM as LSTM, RNN as RNN
else:
    __all__, __getattr__, __dir__ = _lazy.exports(
        __name__,
        {"layers.public": "Conv2d ConvTranspose2d Linear", "layers.public_recurrent": "GRU LSTM RNN"},
    )
