"""The base class of speech attacks."""

from dataclasses import replace
from typing import Annotated, ClassVar, Self

from pydantic import Field, NonNegativeInt

from benchbox import Attack, Channel, Example, Source, Task
from benchbox_speech.channels import Rooms
from benchbox_speech.dsp.optional import torchaudio_functional
from benchbox_speech.task import SPEECH


class SpeechAttack(Attack):
    """An attack on a recogniser. `run` gets `example.input` as a wave and returns one of the same length."""

    task: ClassVar[Task] = SPEECH

    target: Annotated[str, Field(pattern=r"\w")] | None = None
    """One sentence for every clip, in place of the dataset's targets."""
    rooms: NonNegativeInt = 0
    """Judge after playback in this many simulated rooms, with the benign clips played in the same ones."""

    def resolve(self, source: Source) -> Self:
        if self.rooms:
            # Rooms come in with the judging, so without this the attack's whole work would come before the refusal.
            torchaudio_functional()
        return self

    def aim(self, example: Example) -> Example:
        return replace(example, target=self.target) if self.target else example

    @property
    def channel(self) -> Channel | None:
        return Rooms(self.rooms) if self.rooms else None
