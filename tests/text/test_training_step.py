"""A defense can change the loss of a training step, on every built-in model."""

import pytest
import torch

from benchbox import Example, InputError, Training
from benchbox_text import TextDefense, TrainingStep
from benchbox_text.models.lstm import BiLstm, Lstm
from benchbox_text.models.word_cnn import WordCnn
from helpers import run
from toys import Lexicon, reviews

EXAMPLES = [Example(str(n), text, int(label == "pos")) for n, (text, label) in enumerate(reviews(128, 0))]


def trained(defense, folder, model=None):
    model = model or WordCnn(epochs=3, batch_size=16)
    return Training(model, EXAMPLES, EXAMPLES[:20], ["neg", "pos"], 0, "cpu", folder).retrain(through=defense)


def equal(first, second):
    return all(torch.equal(each, second[name]) for name, each in first.items() if isinstance(each, torch.Tensor))


class Accumulates(TextDefense):
    """Two passes with gradients that add up, as in FreeLB."""

    def training_loss(self, step, rng):
        shift = (0.01 * torch.randn(step.embeddings.shape, generator=rng)).requires_grad_()
        (step.loss(shift) / 2).backward()
        return step.loss(shift.detach() + 0.01 * shift.grad.sign()) / 2


def test_the_usual_loss_gives_the_usual_model(tmp_path):
    class Usual(TextDefense):
        def training_loss(self, step, rng):
            return step.loss(torch.zeros_like(step.embeddings))

    plain = trained(None, tmp_path / "a")
    assert equal(trained(Usual(), tmp_path / "b"), plain)
    assert not equal(trained(Accumulates(), tmp_path / "c"), plain)


def test_an_interrupted_training_resumes_to_the_same_weights(tmp_path):
    steps = []

    class Stops(Accumulates):
        def training_loss(self, step, rng):
            steps.append(step)
            if len(steps) == 12:
                raise KeyboardInterrupt
            return super().training_loss(step, rng)

    with pytest.raises(KeyboardInterrupt):
        trained(Stops(), tmp_path / "a")
    resumed = trained(Stops(), tmp_path / "a")
    # Three epochs of eight steps: only the four of the broken epoch are done twice.
    assert len(steps) == 3 * 8 + 4
    assert equal(resumed, trained(Accumulates(), tmp_path / "b"))


def test_a_loss_can_train_the_embeddings_of_words(tmp_path):
    class Pulls(TextDefense):
        def training_loss(self, step, rng):
            film, plot = step.word_embeddings(["film", "plot"])
            return step.loss() + (film - plot).norm()

    def distance(defense, folder):
        model = WordCnn(epochs=3, batch_size=16, learning_rate=0.01)
        network = model.load(trained(defense, tmp_path / folder, model), ["neg", "pos"], "cpu")
        return float(network.word_embeddings(["film", "plot"]).diff(dim=0).norm())

    assert distance(Pulls(), "a") < distance(None, "b") / 2


@pytest.mark.parametrize("kind", [WordCnn, Lstm, BiLstm])
def test_a_shift_onto_other_words_gives_their_logits(kind, tmp_path):
    model = kind(epochs=1)
    network = model.load(trained(None, tmp_path, model), ["neg", "pos"], "cpu")
    first, second = (
        TrainingStep(network, texts, *network.padded(network.encode(texts)), torch.tensor([0, 1]))
        for texts in (["good film plot cast story", "bad " * 7], ["dull scene plot cast music", "great " * 7])
    )
    torch.testing.assert_close(first.logits(second.embeddings - first.embeddings), second.logits())
    assert first.mask.sum(1).tolist() == [5, 7]


def test_a_model_with_a_trainer_of_its_own_is_refused_not_passed_off_as_defended(suite):
    class OwnTrainer(Lexicon):
        def train(self, training):
            return {}

    with pytest.raises(InputError, match="cannot defend 'own': it changes the training step"):
        run(suite, models={"own": OwnTrainer()}, defenses={"d": Accumulates()})
