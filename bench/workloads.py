"""The work that both sides do: the models' shapes, the size of a job, and its useful multiply-adds."""

from dataclasses import dataclass, replace

THREADS = 2
FRAGMENT_BASES = 1500
READ_BASES = 150
READ_TOKENS = READ_BASES - 2 + 1  # the 3-mers, and a class token
PATCHES = 64
PATCH_PIXELS = 16
SHOWN_PATCHES = 16  # in pre-training
VIT_GENERA = 156
SETBERT_GENERA = 2000
PASSES_IN_TRAINING = 3  # forward, and the gradients of inputs and of weights; recomputing is not useful work


@dataclass(frozen=True)
class Stack:
    """A stack of transformer blocks."""

    width: int
    depth: int
    heads: int
    head_width: int
    hidden: int

    @property
    def inner(self) -> int:
        return self.heads * self.head_width

    def multiply_adds(self, tokens: int, queries: int | None = None, relative: bool = False) -> int:
        """For one sequence, of which only `queries` tokens may need a result."""
        keys_and_values = 2 * self.width * self.inner
        attention = (3 if relative else 2) * tokens * self.inner
        per_query = 2 * self.width * self.inner + attention + 2 * self.width * self.hidden
        return self.depth * (tokens * keys_and_values + (queries or tokens) * per_query)


PRESETS = {
    "frames": Stack(256, 2, 4, 64, 512),
    "tiny": Stack(192, 12, 3, 64, 768),
    "base": Stack(768, 12, 12, 64, 3072),
    "paper": Stack(64, 8, 8, 64, 64),
    "released": Stack(768, 6, 12, 64, 2048),
}
DECODER = Stack(512, 8, 16, 32, 2048)


@dataclass(frozen=True)
class Workload:
    preset: str
    task: str  # classify, train or pretrain
    items: int  # fragments or reads in a job: one step of training, or one sample or pile of fragments to classify
    jobs: int  # how many of them dnavit is timed on; a peer repeats its job for a second
    batch: int  # items in one pass of a peer: the size at which the peers are fastest
    samples: int = 1  # that the reads of a job are divided into

    @property
    def is_setbert(self) -> bool:
        return self.preset in ("paper", "released")

    @property
    def stack(self) -> Stack:
        return PRESETS[self.preset]

    @property
    def multiply_adds(self) -> float:
        """For one item, in matrix products and attention."""
        return self._forward() * (1 if self.task == "classify" else PASSES_IN_TRAINING)

    def _forward(self) -> float:
        stack = self.stack
        if self.is_setbert:
            elements = self.items // self.samples + 1
            # Only the class token leaves a read's last block.
            read = replace(stack, depth=stack.depth - 1).multiply_adds(READ_TOKENS, relative=True)
            read += replace(stack, depth=1).multiply_adds(READ_TOKENS, queries=1, relative=True)
            return read + stack.multiply_adds(elements) / elements + stack.width * SETBERT_GENERA
        if self.task == "pretrain":
            shown = stack.multiply_adds(SHOWN_PATCHES + 1) + (SHOWN_PATCHES + 1) * stack.width * DECODER.width
            pixels = PATCH_PIXELS * (SHOWN_PATCHES * stack.width + PATCHES * DECODER.width)
            return shown + DECODER.multiply_adds(PATCHES + 1) + pixels
        return stack.multiply_adds(PATCHES + 1) + stack.width * (PATCHES * PATCH_PIXELS + VIT_GENERA)


WORKLOADS = {
    "tiny-classify": Workload("tiny", "classify", items=128, jobs=16, batch=8),
    "base-classify": Workload("base", "classify", items=32, jobs=6, batch=8),
    "tiny-train": Workload("tiny", "train", items=64, jobs=10, batch=32),
    "base-train": Workload("base", "train", items=64, jobs=2, batch=64),
    "base-pretrain": Workload("base", "pretrain", items=64, jobs=2, batch=64),
    "paper-classify": Workload("paper", "classify", items=1000, jobs=1, batch=2),
    "paper-train": Workload("paper", "train", items=190, jobs=3, batch=4, samples=2),
    "released-classify": Workload("released", "classify", items=192, jobs=1, batch=4),
}


def built_in_pcvr_multiply_adds(genera: int) -> int:
    """For one fragment: six frames of 256 cells, and the last rank of the head."""
    stack = PRESETS["frames"]
    return stack.multiply_adds(6) + stack.width * (6 * 256 + genera)


def built_in_setbert_multiply_adds(genera: int) -> int:
    """For one distinct read: the feed-forward layer of the k-mer encoder, and the last rank of the head."""
    width = 128
    return width * (2 * 4 * width + genera)
