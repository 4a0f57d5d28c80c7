"""Turns measurements into the rows of a Markdown table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from contenders import BenchError, Contender

HEADER = "| Work | dnavit | Best peer | Ratio | Goal | Met | Share of peak |\n|---|---:|---|---:|---:|---|---:|"
LEAST_SHARE_OF_BEST = 0.7  # a slower peer gets no second turn


@dataclass
class Row:
    work: str
    ours: str
    goal: str
    met: bool
    peer: str = ""
    ratio: str = ""
    share: str = ""
    note: str = ""

    def __str__(self) -> str:
        cells = self.work, self.ours, self.peer, self.ratio, self.goal, "yes" if self.met else "**no**", self.share
        return f"| {' | '.join(cells)} |"


def per_second(rate: float) -> str:
    return f"{rate:,.0f}/s" if rate >= 100 else f"{rate:.1f}/s"


@dataclass
class Race:
    work: str
    ours: Contender
    peers: Sequence[Contender]
    goal: float
    multiply_adds: float  # the useful ones, for one item

    def contenders(self) -> list[Contender]:
        """Those who need another turn."""
        if not self.peers:
            raise BenchError(f"none of the chosen peers can take part in {self.work}")
        best = max(peer.rate for peer in self.peers)
        return [self.ours, *(peer for peer in self.peers if peer.rate >= LEAST_SHARE_OF_BEST * best)]

    def row(self, peaks: Mapping[str, float]) -> Row:
        """A precision that has no peak of its own counts against that of f32."""
        best, *others = sorted(self.peers, key=lambda peer: -peer.rate)
        ratio = self.ours.rate / best.rate
        share = self.ours.rate * self.multiply_adds / peaks.get(self.ours.precision, peaks["f32"])
        return Row(
            self.work,
            per_second(self.ours.rate),
            f"{self.goal:g}x",
            ratio >= self.goal,
            peer=f"{per_second(best.rate)}, {best.name}",
            ratio=f"{ratio:.2f}x",
            share=f"{share:.0%}",
            note=", ".join(f"{peer.name} {per_second(peer.rate)}" for peer in others),
        )


def memory_row(work: str, race: Race, most: float) -> Row:
    leanest = min(race.peers, key=lambda peer: peer.megabytes)
    ratio = race.ours.megabytes / leanest.megabytes
    return Row(
        work,
        f"{race.ours.megabytes:,.0f} MB",
        f"{most:g}x",
        ratio <= most,
        peer=f"{leanest.megabytes:,.0f} MB, {leanest.name}",
        ratio=f"{ratio:.2f}x",
        note=f"importing PyTorch takes {leanest.idle_megabytes:,.0f} MB of the peer's figure",
    )


def start_row(work: str, milliseconds: float, most: float) -> Row:
    return Row(work, f"{milliseconds:.0f} ms", f"{most:g} ms", milliseconds <= most)


def agreement_row(work: str, share: float, least: float) -> Row:
    return Row(work, f"{share:.2%}", f"{least:.0%}", share >= least)
