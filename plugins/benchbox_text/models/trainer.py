"""One training loop for every classifier. It resumes from its last epoch."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Generator, Tensor
from torch.optim import Optimizer

from benchbox import Example, State, Training, generator
from benchbox_text.capabilities import ScoresWords, SwapsWords
from benchbox_text.lexicon.words import tokens
from benchbox_text.models.base import Classifier, Ids
from benchbox_text.models.training_step import SetsTrainingLoss, TrainingStep

BUCKET = 20
"""Batches are cut from pools of this many, sorted by length, so that little of each is padding."""

Reader = Callable[[Sequence[int], Generator], Sequence[Ids]]


def train(network: Classifier, optimisers: list[Optimizer], training: Training, epochs: int, batch_size: int) -> State:
    """The weights of the epoch with the best validation accuracy."""
    read = _reader(network, training.examples, training)
    labels = torch.tensor([example.label for example in training.examples], device=training.device)
    sizes = [len(example.input) for example in training.examples]
    rates = [optimiser.param_groups[0]["lr"] for optimiser in optimisers]
    defense = training.defense if isinstance(training.defense, SetsTrainingLoss) else None
    done, best_accuracy, best = _resume(training, network, optimisers)
    for epoch in range(done, epochs):
        # Each epoch has seeds of its own, so that a resumed run repeats an unbroken one.
        rng = generator(training.seed, "epoch", epoch)
        torch.manual_seed(rng.initial_seed() + 1)
        network.train()
        batches = _batches(sizes, batch_size, rng)
        for step, batch in enumerate(batches):
            texts = [training.examples[index].input for index in batch]
            inputs = TrainingStep(network, texts, *network.padded(read(batch, rng)), labels[batch])
            (defense.training_loss(inputs, rng) if defense else inputs.loss()).backward()
            for optimiser, rate in zip(optimisers, rates, strict=True):
                optimiser.param_groups[0]["lr"] = rate * (1 - (epoch + step / len(batches)) / epochs)
                optimiser.step()
                optimiser.zero_grad()
        if (accuracy := _validate(network.eval(), training)) >= best_accuracy:
            best_accuracy, best = (accuracy, {name: value.clone() for name, value in network.state_dict().items()})
        if epoch + 1 < epochs:
            _save(training, network, optimisers, epoch + 1, best_accuracy, best)
    return best


def _reader(network: Any, examples: Sequence[Example], training: Training) -> Reader:
    """Encodes the examples at some indices, through a fresh draw of the defense."""
    texts, defense = [example.input for example in examples], training.defense
    if defense is None:
        rows = [np.array(row, np.int32) for row in network.encode(texts)]
        return lambda batch, rng: [rows[index] for index in batch]  # type: ignore[misc]
    if isinstance(defense, SwapsWords) and defense.only_substitutes and isinstance(network, ScoresWords):
        words, substitute = [list(map(sys.intern, tokens(text))) for text in texts], defense.substitute
        return lambda batch, rng: [network.encode_words(substitute(words[index], rng)) for index in batch]
    return lambda batch, rng: network.encode([defense.transform(texts[index], rng) for index in batch])


def _batches(sizes: list[int], batch_size: int, rng: Generator) -> list[list[int]]:
    batches = []
    for pool in torch.randperm(len(sizes), generator=rng).split(BUCKET * batch_size):
        indices = sorted(pool.tolist(), key=sizes.__getitem__)
        batches += [indices[start : start + batch_size] for start in range(0, len(indices), batch_size)]
    return [batches[index] for index in torch.randperm(len(batches), generator=rng).tolist()]


def _validate(network: Classifier, training: Training) -> float:
    if not (examples := training.validation):
        return 0.0
    rows = _reader(network, examples, training)(range(len(examples)), generator(training.seed, "validation"))
    # The plain forward pass: a network's quicker ways assume that its weights are final.
    answers = Classifier.logits(network, rows).argmax(axis=1)
    return float(np.mean(answers == [example.label for example in examples]))


def _save(
    training: Training, network: Classifier, optimisers: list[Optimizer], done: int, accuracy: float, best: State
) -> None:
    state: State = {"done": done, "accuracy": accuracy}
    state |= {f"best/{name}": value for name, value in best.items()}
    state |= {f"now/{name}": value for name, value in network.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for index, moments in optimiser.state_dict()["state"].items():
            state |= {f"{number}/{index}/{name}": value for name, value in moments.items()}
    training.save("epoch", state)


def _resume(training: Training, network: Classifier, optimisers: list[Optimizer]) -> tuple[int, float, State]:
    if not (state := training.resume("epoch")):
        return 0, 0.0, {}

    def under(prefix: str) -> dict[str, Tensor]:
        return {name.removeprefix(prefix): value for name, value in state.items() if name.startswith(prefix)}

    network.load_state_dict(under("now/"))
    for number, optimiser in enumerate(optimisers):
        indices = range(len(optimiser.param_groups[0]["params"]))
        moments = {index: found for index in indices if (found := under(f"{number}/{index}/"))}
        optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    return state["done"], state["accuracy"], under("best/")
