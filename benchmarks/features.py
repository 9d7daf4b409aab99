"""Each attack, each detector and the leaderboard, on a small and a large input. These have no peer."""

import gc
import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch

from benchbox import Example, Target, ThreatModel, generator
from benchbox.board import leaderboard
from benchbox.results.io import ResultFile, read_folder
from benchbox_speech import RATE, Recogniser
from benchbox_speech import plugin as speech
from benchbox_speech.task import SPEECH, SpeechBudget
from benchbox_text import TextTarget
from benchbox_text import plugin as text
from benchbox_text.budget import TextBudget
from benchbox_text.task import TEXT
from commands import command
from scaling import WORDS
from timing import SEED, Line, seconds, source, timed

STEPS = 5
BOARD = Path(__file__).parent.parent / "leaderboard/results"


def line(work: str, unit: str, sizes: tuple[int, int], call: Callable[[int], Any]) -> Line:
    call(sizes[0] - 1)
    # Otherwise one pass of the collector over all that is loaded may fall into a short call.
    gc.collect()
    return _line(work, unit, sizes, [timed(call, size)[0] for size in sizes])


def _line(work: str, unit: str, sizes: tuple[int, int], times: list[float]) -> Line:
    small, large = times
    return (
        f"{work}, {sizes[1]} {unit}",
        f"{sizes[0]} {unit}",
        seconds(small),
        seconds(large),
        f"{large / small:.1f}x the time",
    )


def audio() -> Iterator[Line]:
    models = {name: kind().load({}, (), "cpu") for name, kind in speech.benchbox_models().items()}
    attacks, detectors = speech.benchbox_attacks(), speech.benchbox_defenses()
    spoken = torch.cat(
        [SPEECH.load(each, None).input for each in speech.benchbox_datasets()["sample-speech"]().load(source()).test]
    )

    def attack(name: str, model: Recogniser, defense: Any, length: int) -> None:
        target = Target(SPEECH, model, defense, ThreatModel(SPEECH.goal, SpeechBudget()), generator(SEED))
        attacks[name](steps=STEPS).run(target, Example("", spoken[: length * RATE], None, "open it"), generator(SEED))

    def score(detector: Any, start: int, length: int) -> None:
        # Other audio for each detector, since transcripts are remembered.
        detector.score(models["hf-ctc"], spoken[start:][: length * RATE], generator(SEED))

    cases = [(name, "hf-ctc", None) for name in ("cw", "ws", "psy-imp", "psy-rob")]
    for name, model, defense in [*cases, ("cw", "whisper", None), ("cw", "hf-ctc", "firm")]:
        work = f"{STEPS} steps of `{name}` on `{model}`" + (f", adaptive against `{defense}`" if defense else "")
        yield line(work, "s", (2, 10), partial(attack, name, models[model], defense and detectors[defense]()))
    for start, (name, kind) in enumerate(detectors.items(), 1):
        yield line(f"A score of `{name}`", "s", (2, 10), partial(score, kind(), start))


def words() -> Iterator[Line]:
    """On untrained models, which never change their answer, so that each attack spends its whole budget."""

    def attack(built: Any, network: Any, defense: Any, length: int) -> None:
        written = " ".join((WORDS * length)[:length])
        budget, example = (
            TextBudget(max_substitution_rate=0.25),
            Example("", written, network.predict([written]).argmax()),
        )
        target = TextTarget(
            TEXT,
            network,
            defense,
            ThreatModel(TEXT.goal, budget),
            generator(SEED),
            randomized=bool(defense),
            draws=built.draws,
        )
        built.run(target, example, generator(SEED))

    cases = [(name, "word-cnn", 0) for name in ("random", "textfool", "pwws")]
    cases += [("pwws", "word-cnn", 1), *(("pwws", model, 16) for model in ("word-cnn", "lstm", "bi-lstm"))]
    for name, model, draws in cases:
        network = text.benchbox_models()[model]().build(WORDS, ["a", "b"], [100]).eval().requires_grad_(False)
        network.tables[0].weight[1:].normal_(std=0.01, generator=generator(SEED))
        built, defense = text.benchbox_attacks()[name](draws=draws or 1), text.benchbox_defenses()["rse"]()
        work = f"`{name}` on `{model}`" + (f" with RSE, `draws: {draws}`" if draws else "")
        yield line(work, "words", (30, 300), partial(attack, built, network, defense if draws else None))


def report() -> Iterator[Line]:
    """Copies of the board's largest entry, cut to clean input and one attack."""
    whole = max(read_folder(BOARD).values(), key=lambda result: len(result.rows))
    about = whole.about.model_copy(update={"attacks": whole.about.attacks[:1]})
    rows = whole.rows[whole.rows["attack"].isin(["none", about.attacks[0].label])]
    sizes, ways = (10, 100), {"Python": leaderboard.build, "command line": partial(command, "benchbox", "leaderboard")}
    times: dict[str, list[float]] = {way: [] for way in ways}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "results")
        for size in sizes:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            for number in range(size):
                defense = about.defense.model_copy(update={"label": str(number)})
                (folder / f"{number}.json").write_bytes(
                    ResultFile(about.model_copy(update={"defense": defense}), rows).dump()
                )
            for way, build in ways.items():
                times[way].append(timed(build, folder.parent)[0])
    for way in ways:
        yield _line(f"A board with {len(rows):,} rows an entry ({way})", "entries", sizes, times[way])
