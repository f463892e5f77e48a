"""Prints the seconds that `paper_gan.CycleGAN`'s step takes in eager PyTorch, for one face.

The code's two small blocks are left out, and their output is given, which favours PyTorch a little.
"""

import itertools

import torch
from torch import nn
from torch.nn import functional

from benchmarks.timing import warm


def _normed(layer: nn.Conv2d | nn.ConvTranspose2d) -> nn.Sequential:
    return nn.Sequential(layer, nn.InstanceNorm2d(layer.out_channels, affine=True), nn.ReLU())


def _reflected(before: int, after: int, kernel: int) -> nn.Conv2d:
    return nn.Conv2d(before, after, kernel, padding=kernel // 2, padding_mode="reflect")


class Generator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = _normed(_reflected(6, 64, 7)) + _normed(nn.Conv2d(64, 128, 3, 2, 1))
        self.third = _normed(nn.Conv2d(160, 256, 3, 2, 1))
        self.blocks = nn.ModuleList(
            (_normed(_reflected(256, 256, 3)) + _normed(_reflected(256, 256, 3)))[:-1]
            for _ in range(9)
        )
        up = (_normed(nn.ConvTranspose2d(width, width // 2, 3, 2, 1, 1)) for width in (256, 128))
        self.last = nn.Sequential(*up, _reflected(64, 3, 7), nn.Tanh())

    def forward(self, picture: torch.Tensor) -> torch.Tensor:
        x = self.first(torch.cat([picture, torch.rand_like(picture)], 1))
        x = self.third(torch.cat([x, torch.zeros(1, 32, 128, 128)], 1))
        for block in self.blocks:
            x = x + block(x)
        return self.last(x)


def _discriminator(strides: tuple[int, ...], outputs: int, padding: int) -> nn.Sequential:
    widths = [3, *(64 * 2**level for level in range(len(strides)))]
    pairs = zip(itertools.pairwise(widths), strides, strict=True)
    trunk = (nn.Sequential(nn.Conv2d(*pair, 4, s, 1), nn.LeakyReLU(0.02)) for pair, s in pairs)
    return nn.Sequential(*trunk, nn.Conv2d(widths[-1], outputs, 4, 1, padding))


def main() -> None:
    forward, inverse = generators = nn.ModuleList([Generator(), Generator()])
    judges = nn.ModuleList([_discriminator((2, 2, 2, 1), 1, 1), _discriminator((2,) * 6, 5, 0)])
    optimizers = [torch.optim.Adam(side.parameters()) for side in (generators, judges)]
    source, real = torch.rand(2, 1, 3, 256, 256)

    def step() -> None:
        fake = forward(source)
        fakes, *reals = ([judge(x) for judge in judges] for x in (fake, real, source))
        pairs = (fake, source), (forward(real), real), (inverse(fake), source)
        total = sum(functional.softplus(-x).mean() for x in fakes)
        total += sum(itertools.starmap(functional.l1_loss, pairs))
        judging = sum(functional.softplus(-x).mean() for x in itertools.chain(*reals))
        judging += sum(functional.softplus(x).mean() for x in fakes)
        for loss, side in ((total, generators), (judging, judges)):
            side.zero_grad()
            torch.autograd.backward(loss, inputs=list(side.parameters()), retain_graph=True)
        for optimizer in optimizers:
            optimizer.step()

    print(warm(step, 2).seconds)


if __name__ == "__main__":
    main()
