"""Being told what a call does: to refuse a hand-over, or to explain it."""

import linecache
import sys
from collections import Counter
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple, NoReturn

import numpy as np

from .._core import Form, Plan, Tape, dtype_for

OUTSIDE = "do that outside, and pass the result in as an argument"
LIBRARIES = (str(Path(__file__).parents[1] / "_"), str(Path(np.__file__).parent / "_")[:-1])


class Handover(NamedTuple):
    culprit: str
    way_out: str = OUTSIDE

    def told(self) -> str:
        return f"{self.culprit}{present_line()}; {self.way_out}"


def present_line() -> str:
    """The innermost one that is neither ours nor NumPy's."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename.startswith(LIBRARIES):
        frame = frame.f_back
    if frame is None:
        return ""
    file, number = frame.f_code.co_filename, frame.f_lineno
    text = linecache.getline(file, number).strip()
    return f"{f', in `{text}`' if text else ''} ({Path(file).name}, line {number})"


class Watcher:
    """This one lets everything pass."""

    def on_handover(self, handover: Handover) -> None:
        pass

    def on_flush(self, plan: Plan, forms: list[Form]) -> None:
        pass

    def on_widening(self, dtype: np.dtype[Any]) -> None:
        pass

    def on_deferred(self, library: str, steps: int) -> None:
        pass


class Strict(Watcher):
    """It remembers its refusal, which the body or NumPy may swallow."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.refusal: str | None = None

    def on_handover(self, handover: Handover) -> NoReturn:
        self.refusal = self.refusal or f"{self.name}: cannot fuse {handover.told()}"
        raise TypeError(self.refusal)

    def check(self) -> None:
        if self.refusal:
            raise TypeError(self.refusal)


def refuse_symbolic(tape: Tape, culprit: str) -> None:
    assert tape.watcher
    tape.watcher.on_handover(Handover(culprit))


def counted(count: int, noun: str, plural: str = "s") -> str:
    return f"{count:,} {noun}{plural * (count != 1)}"


class Explanation(Watcher):
    """Each event once, with the number of times that it happened."""

    MOST_LINES = 60

    def __init__(self) -> None:
        self.events: Counter[tuple[str, str]] = Counter()

    def on_handover(self, handover: Handover) -> None:
        self.events["handed over", handover.told()] += 1

    def on_flush(self, plan: Plan, forms: list[Form]) -> None:
        for one in plan.passes:
            programs = [stage.program for stage in one.stages]
            steps = counted(sum(1 if p is None else p.step_count for p in programs), "step")
            steps += f" in {len(programs)} stages" * (len(programs) > 1)
            dtypes = sorted({str(dtype_for(stage.computing)) for stage in one.stages})
            over = f"{forms[one.shape].shape} in {' and '.join(dtypes)}"
            arrays = f"reads {counted(one.read_count, 'array')} and writes {one.written_count}"
            self.events["pass", f"{steps} over {over}; {arrays}"] += 1

    def on_widening(self, dtype: np.dtype[Any]) -> None:
        way_out = "give the other operand that dtype, or make it a Python number"
        self.events["widened", f"{dtype} to float64{present_line()}; {way_out}"] += 1

    def on_deferred(self, library: str, steps: int) -> None:
        self.events["pass", f"{counted(steps, 'step')} over the values of {library}"] += 1

    def text(self, name: str) -> str:
        totals: Counter[str] = Counter()
        for (kind, _), times in self.events.items():
            totals[kind] += times
        passes, handovers = totals["pass"], totals["handed over"]
        lines = [
            f"  {kind}{f', {times:,} times' * (times > 1)}: {words}"
            for (kind, words), times in self.events.items()
        ]
        if len(lines) > self.MOST_LINES:
            lines[self.MOST_LINES :] = [f"  and {len(lines) - self.MOST_LINES:,} more"]
        heading = f"{name}: {counted(passes, 'pass', 'es')}, {counted(handovers, 'hand-over')}"
        return "\n".join([heading, *lines])
