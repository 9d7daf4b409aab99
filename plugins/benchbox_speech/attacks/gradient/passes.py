"""The model's part of a gradient step, for one clip or for many at once."""

import math
from collections import defaultdict
from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from benchbox_speech.models.base import Heard, Recogniser


class Question(NamedTuple):
    model: Recogniser
    wave: Tensor
    """A leaf that requires its gradient."""
    text: str


Answer = tuple[Heard, Tensor]
"""What the model heard, and the gradient of its loss at the wave."""
Steps = Generator[Question, Answer, Tensor]


def alone(steps: Steps) -> Tensor:
    """Take one search to its end."""
    try:
        question = next(steps)
        while True:
            heard = question.model.listen(question.wave, question.text)
            question = steps.send(_answers([heard], [question.wave])[0])
    except StopIteration as end:
        return end.value


def together(questions: Sequence[Question]) -> list[Answer]:
    """One answer for each question, in as few passes as the model's batch shapes allow."""
    groups = defaultdict(list)
    answers: dict[int, Answer] = {}
    for number, (model, wave, _) in enumerate(questions):
        groups[model, model.batch_shape(wave)].append(number)
    for (model, _), numbers in groups.items():
        while numbers:
            batch = numbers[: model.batch_shape(questions[numbers[0]].wave)[0]]
            _, waves, texts = zip(*(questions[number] for number in batch), strict=True)
            try:
                answers.update(zip(batch, _answers(model.listen_together(waves, texts), waves), strict=True))
                numbers = numbers[len(batch) :]
            except torch.OutOfMemoryError:
                # A batch is filled up to its shape, so fewer waves alone would not make it smaller.
                if (rows := model.batch_shape(waves[0])[0]) == 1 or rows > model.most_rows:
                    raise
                model.most_rows = rows // 2
    return [answers[number] for number in range(len(questions))]


def gradients(loss: Tensor, inputs: Sequence[Tensor]) -> Sequence[Tensor]:
    """The gradients of `loss`, with zeros where a plugin has cut them."""
    if not loss.requires_grad:
        return [torch.zeros_like(each) for each in inputs]
    return torch.autograd.grad(loss, inputs, retain_graph=True, materialize_grads=True)


def _answers(heard: Sequence[Heard], waves: Sequence[Tensor]) -> list[Answer]:
    found = gradients(torch.stack([each.loss for each in heard]).sum(), waves)
    return [(replace(each, loss=each.loss.detach()), gradient) for each, gradient in zip(heard, found, strict=True)]


def unit(gradient: Tensor) -> Tensor:
    """The gradient at length 1, or zeros if it is zero or not finite."""
    length = float(gradient.double().norm())
    return (gradient.double() / length).float() if 0 < length < math.inf else torch.zeros_like(gradient)
