"""dnavit's models in PyTorch, for timing. They have its shapes, and skip the work that it skips."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from workloads import DECODER, PATCH_PIXELS, PATCHES, READ_TOKENS, SHOWN_PATCHES, Stack

THREE_MERS = 64


def learned(*shape: int) -> nn.Parameter:
    return nn.Parameter(0.02 * torch.randn(shape))


def behind(token: Tensor, sequences: Tensor) -> Tensor:
    """Puts one token [1, 1, width] first in each of the sequences."""
    return torch.cat([token.expand(sequences.shape[0], 1, -1), sequences], 1)


class Block(nn.Module):
    """A pre-norm transformer block."""

    def __init__(self, stack: Stack, dropout: float = 0) -> None:
        super().__init__()
        self.heads = stack.heads
        self.norm = nn.LayerNorm(stack.width)
        self.qkv = nn.Linear(stack.width, 3 * stack.inner)
        self.proj = nn.Linear(stack.inner, stack.width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(stack.width),
            nn.Linear(stack.width, stack.hidden),
            nn.GELU(),
            nn.Linear(stack.hidden, stack.width),
        )
        self.drop = nn.Dropout(dropout) if dropout else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.update(x, self.attend(*self.by_head(self.qkv(self.norm(x)), 3)))

    def by_head(self, joined: Tensor, parts: int) -> tuple[Tensor, ...]:
        """[batch, tokens, parts * inner] to that many [batch, heads, tokens, head width]."""
        split = joined.reshape(joined.shape[0], joined.shape[1], parts, self.heads, -1)
        return split.permute(2, 0, 3, 1, 4).unbind()

    def attend(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        return functional.scaled_dot_product_attention(q, k, v)

    def update(self, x: Tensor, attended: Tensor) -> Tensor:
        x = x + self.drop(self.proj(attended.transpose(1, 2).flatten(2)))
        return x + self.drop(self.mlp(x))


def blocks(stack: Stack) -> nn.Sequential:
    return nn.Sequential(*(Block(stack) for _ in range(stack.depth)))


class VitEncoder(nn.Module):
    def __init__(self, stack: Stack) -> None:
        super().__init__()
        self.embed = nn.Linear(PATCH_PIXELS, stack.width)
        self.class_token = learned(1, 1, stack.width)
        self.positions = learned(1, PATCHES, stack.width)
        self.blocks = blocks(stack)

    @staticmethod
    def patches(images: Tensor) -> Tensor:
        """[batch, 1, 32, 32] to [batch, 64, 16]."""
        return images.reshape(-1, 8, 4, 8, 4).transpose(2, 3).reshape(-1, PATCHES, PATCH_PIXELS)

    def forward(self, images: Tensor, shown: Tensor | None = None) -> Tensor:
        """`shown` [batch, count, 1] picks the patches to encode."""
        tokens = self.embed(self.patches(images)) + self.positions
        if shown is not None:
            tokens = tokens.take_along_dim(shown, 1)
        return self.blocks(behind(self.class_token, tokens))


class VitClassifier(nn.Module):
    def __init__(self, stack: Stack, classes: int) -> None:
        super().__init__()
        self.encoder = VitEncoder(stack)
        self.head = nn.Sequential(nn.LayerNorm(stack.width), nn.Linear(stack.width, classes))

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.encoder(images)[:, 1:].mean(1))


class MaskedAutoencoder(nn.Module):
    def __init__(self, stack: Stack) -> None:
        super().__init__()
        self.encoder = VitEncoder(stack)
        self.narrow = nn.Sequential(nn.LayerNorm(stack.width), nn.Linear(stack.width, DECODER.width))
        self.mask_token = learned(1, 1, DECODER.width)
        self.positions = learned(1, PATCHES + 1, DECODER.width).requires_grad_(False)
        self.decoder = nn.Sequential(
            blocks(DECODER), nn.LayerNorm(DECODER.width), nn.Linear(DECODER.width, PATCH_PIXELS)
        )

    def forward(self, images: Tensor) -> Tensor:
        """The mean squared error of the hidden patches."""
        order = torch.rand(len(images), PATCHES, 1, device=images.device).argsort(1)
        seen = self.narrow(self.encoder(images, order[:, :SHOWN_PATCHES]))
        unseen = self.mask_token.expand(len(images), PATCHES - SHOWN_PATCHES, -1)
        in_place = torch.cat([seen[:, 1:], unseen], 1).take_along_dim(order.argsort(1), 1)
        guess = self.decoder(torch.cat([seen[:, :1], in_place], 1) + self.positions)[:, 1:]
        return (guess - self.encoder.patches(images)).take_along_dim(order[:, SHOWN_PATCHES:], 1).square().mean()


class ReadBlock(Block):
    """A block of DNABERT: each score gains the product of its query with a code of the distance to its key."""

    def __init__(self, stack: Stack) -> None:
        super().__init__(stack, dropout=0.1)
        self.distances = learned(stack.head_width, 2 * READ_TOKENS)  # column READ_TOKENS is distance 0

    def attend(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        scale = q.shape[-1] ** -0.5
        by_distance = (q @ (self.distances * scale)).flatten(2)
        # Rows that are read one column shorter each shift by one, which turns distances into keys.
        queries, row = q.shape[2], 2 * READ_TOKENS - 1
        if queries == 1:
            bias = by_distance[:, :, None, READ_TOKENS:]
        else:
            bias = by_distance[..., READ_TOKENS:].unflatten(2, (queries, row))[..., :READ_TOKENS]
        if not self.training:
            return functional.scaled_dot_product_attention(q, k, v, bias)
        # The fused kernel has no gradient for a bias, and its fallback computes in f32.
        return ((q * scale) @ k.mT + bias).softmax(-1) @ v


class LastReadBlock(ReadBlock):
    """Gives only the class token's result, [reads, width]."""

    def __init__(self, stack: Stack) -> None:
        super().__init__(stack)
        del self.qkv
        self.query = nn.Linear(stack.width, stack.inner)
        self.keys_and_values = nn.Linear(stack.width, 2 * stack.inner)

    def forward(self, x: Tensor) -> Tensor:
        normed = self.norm(x)
        (q,) = self.by_head(self.query(normed[:, :1]), 1)
        return self.update(x[:, :1], self.attend(q, *self.by_head(self.keys_and_values(normed), 2)))[:, 0]


class SetBert(nn.Module):
    """In parts, so that the caller can take reads through `reads` a few at a time."""

    def __init__(self, stack: Stack, classes: int) -> None:
        super().__init__()
        self.reads = nn.Sequential(
            nn.Embedding(THREE_MERS, stack.width),
            *(ReadBlock(stack) for _ in range(stack.depth - 1)),
            LastReadBlock(stack),
        )
        self.class_token = learned(1, 1, stack.width)
        self.sets = blocks(stack)
        self.head = nn.Sequential(nn.LayerNorm(stack.width), nn.Linear(stack.width, classes))

    def forward(self, embedded_reads: Tensor) -> Tensor:
        """The logits of one sample's reads [reads, width], each in the context of the others."""
        return self.head(self.sets(behind(self.class_token, embedded_reads[None]))[0, 1:])
