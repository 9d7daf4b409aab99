"""What speech datasets share: choosing clips by length, and giving each a target."""

from abc import abstractmethod
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from benchbox import Data, Dataset, Example, InputError, Source, Task, digest, nearest, read_table
from benchbox_speech.dsp import audio
from benchbox_speech.task import SPEECH
from benchbox_speech.transcripts import normalise

NEIGHBOURS = 10
PARTIAL = "The clips were drawn from a partial copy of the corpus, so the table is closed to new entries."


@dataclass(frozen=True)
class Clip:
    """One recording of a dataset."""

    id: str
    """Unique within the dataset."""
    path: Path
    """The audio file."""
    text: str | None = None
    """Its true transcript, if that is known."""
    target: str | None = None
    """The sentence that attacks aim at. The default is another clip's transcript."""
    source: str | None = None
    """The id of the first clip with this recording, if several have it."""


class SpeechDataset(Dataset):
    """A set of clips. A subclass only lists them, in `find`."""

    task: ClassVar[Task] = SPEECH

    min_seconds: NonNegativeFloat = 0
    """Leave out shorter clips."""
    max_seconds: PositiveFloat | None = None
    """Leave out longer clips."""
    targets: PositiveInt = 1
    """How many targets each clip is attacked with. Each pair is one example."""
    clips: list[str] | dict[str, str] | Path | None = None
    """Use only the clips with these ids. A mapping also names the clip whose transcript is each one's target. A
    file is a table with the columns `clip` and, optionally, `target`."""

    @abstractmethod
    def find(self, source: Source) -> Sequence[Clip]:
        """Every clip of the corpus."""

    def load(self, source: Source) -> Data:
        found = self.find(source)
        by_id = {clip.id: clip for clip in found}
        pins = _read_pins(self.clips) if isinstance(self.clips, Path) else self.clips
        if pins is not None:
            found = [_named(by_id, name) for name in pins]
        lengths = {clip: audio.seconds(clip.path) for clip in found}
        chosen = [clip for clip in found if self.min_seconds <= lengths[clip] <= (self.max_seconds or lengths[clip])]
        for clip in chosen:
            if lengths[clip] > audio.MAX_SECONDS:
                raise InputError(f"{clip.path}: a clip may last at most {audio.MAX_SECONDS} seconds; set max_seconds")
        if isinstance(pins, dict):
            goals = {clip: [_goal(_named(by_id, pins[clip.id]))] for clip in chosen}
        else:
            goals = dict(self._draw_targets(chosen, lengths, source.seed))
        examples = [example for clip in chosen for example in self._examples(clip, goals[clip])]
        partial = len(by_id) < self.official_size and not isinstance(pins, dict)
        return Data(examples, note=PARTIAL if partial else "")

    @property
    def official_size(self) -> int:
        """How many clips a whole copy of the corpus has, if that is known."""
        return 0

    def _examples(self, clip: Clip, goals: Sequence[str | Path]) -> Iterator[Example]:
        for number, goal in enumerate([clip.target] if clip.target or not goals else goals, 1):
            name = clip.id if number == 1 else f"{clip.id}#{number}"
            yield Example(name, clip.path, clip.text, goal, source=clip.source or clip.id)

    def _draw_targets(
        self, clips: list[Clip], lengths: dict[Clip, float], seed: int
    ) -> Iterator[tuple[Clip, list[str | Path]]]:
        """For each clip, what is said in other clips of about its length."""
        written = any(clip.text for clip in clips)
        said = {clip: normalise(clip.text or "") if written else clip.id for clip in clips}
        # Silence or a missing transcript is placed by its duration, at a usual 14 characters a second.
        size = {clip: len(said[clip]) if clip.text else 14 * lengths[clip] for clip in clips}
        order = sorted(clips, key=lambda clip: (size[clip], clip.id))
        pool = list({said[clip]: clip for clip in order if said[clip]}.values())
        sizes, reach = [size[clip] for clip in pool], max(NEIGHBOURS, 2 * self.targets)
        for clip in order:
            start = max(0, min(bisect(sizes, size[clip]) - reach // 2 - 1, len(pool) - reach - 1))
            near = [other for other in pool[start : start + reach + 1] if said[other] != said[clip]]
            near.sort(key=lambda other: digest(seed, clip.id, other.id))
            yield clip, [_goal(other) for other in near[: self.targets]]


def _read_pins(path: Path) -> list[str] | dict[str, str]:
    rows = read_table(path, ["clip"], ["target"])
    aimed, pins = any(row["target"].strip() for _, row in rows), {}
    for number, row in rows:
        if (clip := row["clip"].strip()) in pins:
            raise InputError(f"{path}:{number}: the clip '{clip}' is listed twice")
        pins[clip] = row["target"].strip()
        if aimed and not pins[clip]:
            raise InputError(f"{path}:{number}: give a target for every clip or for none")
    return pins if aimed else list(pins)


def _goal(clip: Clip) -> str | Path:
    return clip.text or clip.path


def _named(clips: dict[str, Clip], name: str) -> Clip:
    if name not in clips:
        raise InputError(f"The dataset has no clip '{name}'; {nearest(name, list(clips))[:200]}")
    return clips[name]
