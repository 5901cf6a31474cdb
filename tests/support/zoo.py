"""Small PyTorch modules of many kinds. Each takes one input, whose named sizes vary."""

import torch
from torch import nn
from torch.nn import functional as F

IMAGES, TOKENS, IDS = ("batch", 3, "height", "width"), ("batch", "length", 16), ("batch", "length")
ZOO = {}


def module(shape, since=11, **layers):
    """Makes a module of `forward(self, x)`. `layers` make its parts, and `since` is its first opset."""

    def register(forward):
        def initialise(self):
            nn.Module.__init__(self)
            for name, make in layers.items():
                setattr(self, name, make())

        members = {"__init__": initialise, "forward": forward, "shape": shape, "since": since}
        ZOO[forward.__name__] = type(forward.__name__, (nn.Module,), members)

    return register


def conv(inputs, outputs, *after, size=3, **options):
    return lambda: nn.Sequential(
        nn.Conv2d(inputs, outputs, size, padding=size // 2, **options), *(make() for make in after)
    )


def dense(inputs=16, outputs=16):
    return lambda: nn.Linear(inputs, outputs)


def table(*shape):
    return lambda: nn.Parameter(torch.randn(shape))


def attend(q, k, v, mask=0):
    q, k, v = (t.reshape(t.shape[0], t.shape[1], 2, 8).transpose(1, 2) for t in (q, k, v))
    return ((q @ k.transpose(2, 3) / 8**0.5 + mask).softmax(-1) @ v).transpose(1, 2).flatten(2)


@module(IMAGES, 7, a=conv(3, 16, lambda: nn.BatchNorm2d(16), nn.ReLU), b=conv(16, 16), head=dense(16, 40))
def residual(self, x):
    x = F.max_pool2d(self.a(x), 3, 2, 1)
    x = F.avg_pool2d(F.relu(x + self.b(x)), 2)
    return self.head(F.adaptive_avg_pool2d(x, 1).flatten(1))


@module(
    IMAGES,
    a=conv(3, 16, nn.Hardswish, stride=2),
    b=conv(16, 16, nn.ReLU6, size=5, groups=16),
    gate=conv(16, 16, nn.Hardsigmoid, size=1),
    c=conv(16, 8, nn.SiLU, size=1),
)
def mobile(self, x):
    x = self.b(self.a(x))
    x = self.c(x * self.gate(x.mean((2, 3), keepdim=True)))
    return x.reshape(x.shape[0], 2, 4, x.shape[2], x.shape[3]).transpose(1, 2).flatten(1, 2)


@module(
    IMAGES,
    a=conv(3, 8, nn.LeakyReLU),
    b=conv(8, 8, lambda: nn.GroupNorm(2, 8), nn.Mish, stride=2),
    up=lambda: nn.ConvTranspose2d(8, 8, 2, 2),
    c=conv(24, 4, lambda: nn.InstanceNorm2d(4, affine=True), lambda: nn.PReLU(4)),
)
def unet(self, x):
    x = self.a(F.pad(x, (1, 1, 2, 0), "reflect"))
    low = self.b(x)
    x = self.c(torch.cat([x, self.up(low), F.interpolate(low, scale_factor=2.0)], 1))
    return F.interpolate(F.pixel_shuffle(x, 2), scale_factor=1.5, mode="bilinear").sigmoid()


@module(
    IMAGES,
    14,
    patches=lambda: nn.Conv2d(3, 16, 4, 4),
    token=table(1, 1, 16),
    q=dense(),
    kv=dense(16, 32),
    norm=lambda: nn.LayerNorm(16),
    mlp=lambda: nn.Sequential(nn.Linear(16, 32), nn.GELU(), nn.Linear(32, 16)),
)
def vision_transformer(self, x):
    x = self.patches(x).flatten(2).transpose(1, 2)
    x = torch.cat([self.token.expand(x.shape[0], -1, -1), x], 1)
    q, k, v = (t.unflatten(2, (2, 8)).transpose(1, 2) for t in (self.q(x), *self.kv(x).chunk(2, 2)))
    x = x + F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
    return (x + self.mlp(self.norm(x)))[:, 0]


@module(
    IDS,
    words=lambda: nn.Embedding(50, 16),
    places=lambda: nn.Embedding(64, 16),
    norm=lambda: nn.LayerNorm(16),
    **dict.fromkeys("qkvo", dense()),
)
def bert(self, x):
    mask = (x == 0).float()[:, None, None] * -100
    x = self.norm(self.words(x) + self.places(torch.arange(x.shape[1])))
    return self.norm(x + F.gelu(self.o(attend(self.q(x), self.k(x), self.v(x), mask))))


@module(TOKENS, 14, gain=table(16), **dict.fromkeys(("q", "k", "v", "gate"), dense()))
def decoder(self, x):
    x = x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) * self.gain
    angles = torch.arange(x.shape[1])[:, None] * torch.linspace(0.1, 1, 16)
    q, k = (
        t * angles.cos() + torch.cat([-t[..., 8:], t[..., :8]], -1) * angles.sin()
        for t in (self.q(x), self.k(x))
    )
    y = attend(q, k, self.v(x), torch.full((x.shape[1], x.shape[1]), -50.0).triu(1))
    return F.silu(self.gate(y)) * F.gelu(y, approximate="tanh")


@module(
    TOKENS,
    9,
    a=lambda: nn.Conv1d(16, 16, 3, padding=2, dilation=2),
    lstm=lambda: nn.LSTM(16, 8, batch_first=True, bidirectional=True),
    gru=lambda: nn.GRU(16, 16, batch_first=True),
    head=dense(16, 6),
)
def recurrent(self, x):
    x = self.a(x.transpose(1, 2)).transpose(1, 2).tanh()
    return self.head(self.gru(self.lstm(x)[0])[0]).log_softmax(2)


@module(TOKENS, 16, a=dense())
def indexing(self, x):
    rising = x.cumsum(1).flip(1)
    order = x.topk(5, 2).indices
    y = self.a(rising).scatter_add(2, order, rising.gather(2, order))
    y = torch.where(x > 0, y, y.roll(1, 1)).clone()
    y[:, 1, ::2] = y[:, -1, 1::2]
    return y[:, x.shape[1] - 1 - torch.arange(0, x.shape[1], 2)] + F.one_hot(x.argmax(2), 16)[:, :1]


@module(TOKENS, 13, a=dense(32, 16))
def shape_arithmetic(self, x):
    batch, length = x.shape[:2]
    pairs = F.pad(x, (0, 0, 0, length % 2)).reshape(batch, -1, 32)
    y = self.a(pairs).repeat_interleave(2, 1)[:, :length] / length
    y = torch.stack([y, x.amax(1, keepdim=True).expand_as(x)], -1).sum(-1)
    return torch.einsum("bld,bmd->blm", y, x.repeat(1, 2, 1)[:, length // 2 :])


@module(TOKENS, 12, a=dense())
def formulas(self, x):
    y = self.a(x)
    terms = (
        F.elu(y),
        F.selu(y),
        F.celu(y),
        F.softplus(y),
        F.softsign(y),
        F.logsigmoid(y),
        F.normalize(y, dim=2),
    )
    return (
        sum(terms)
        + y.clamp(-0.5, 1.0).erf()
        + y.logsumexp(2, True)
        + y.std(2, keepdim=True)
        + x.remainder(0.7)
    )


@module(IMAGES, 16, a=lambda: nn.Conv3d(1, 4, 3, padding=1), flow=conv(4, 2, nn.Tanh))
def volumes(self, x):
    x = F.avg_pool3d(self.a(x[:, None]).relu(), (3, 1, 1))[:, :, 0]
    return F.grid_sample(x, self.flow(x).permute(0, 2, 3, 1), align_corners=False)
