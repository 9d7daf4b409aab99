"""A class's logit is the log-probability that the stock model gives its label word."""

from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

from benchbox import InputError
from benchbox_text import pair
from benchbox_text.models.hf_prompt import HfPrompt
from helpers import run, value
from text_toys import save_tokenizer, small
from toys import write_table

CLASSES = ["good", "bad film", "bad plot cast"]
TEXTS = ["lovely film", "dull {labels} story and music", "great cast", "odd"]
T5 = {"num_decoder_layers": 1, "d_kv": 8, "d_ff": 16, "decoder_start_token_id": 1}


def stock(network, prompt, word):
    tokenizer = transformers.AutoTokenizer.from_pretrained("m")
    ids, answer = tokenizer(prompt)["input_ids"], tokenizer(word, add_special_tokens=False)["input_ids"]
    inputs, labels = (ids, answer) if network.config.is_encoder_decoder else (ids + answer, [-100] * len(ids) + answer)
    with torch.no_grad():
        return -len(answer) * network(torch.tensor([inputs]), labels=torch.tensor([labels])).loss.item()


@pytest.mark.parametrize(
    ("kind", "head", "settings"), [("gpt2", "AutoModelForCausalLM", {}), ("t5", "AutoModelForSeq2SeqLM", T5)]
)
def test_label_words_of_any_length_get_the_stock_models_probability(kind, head, settings):
    network = small(kind, head, **settings)
    ours = HfPrompt(checkpoint="m", prompt="script {text} ending").load({}, CLASSES, "cpu")
    expected = [[stock(network, f"script {text} ending", word) for word in CLASSES] for text in TEXTS]
    assert np.allclose(ours.predict(TEXTS), expected, atol=1e-3)


def test_a_long_text_is_cut_and_the_prompt_is_kept():
    small("gpt2", "AutoModelForCausalLM")
    ours = HfPrompt(checkpoint="m", prompt="script {text} ending", max_length=2).load({}, CLASSES, "cpu")
    assert np.array_equal(ours.predict(["great cast and dull music"]), ours.predict(["great cast"]))
    assert ours.span_read("great cast and dull music") == (0, 10)


def test_a_pair_and_a_chat_template_fill_their_places():
    small("gpt2", "AutoModelForCausalLM")
    save_tokenizer("m", "$A", chat_template="camera {{ messages[0].content }} actor")
    chat = HfPrompt(checkpoint="m", prompt="{second} plot {first}").load({}, CLASSES, "cpu")
    plain = HfPrompt(checkpoint="m", prompt="{text}").load({}, CLASSES, "cpu")
    plain.tokenizer.chat_template = None
    assert np.allclose(chat.predict([pair("good", "dull")]), plain.predict(["camera dull plot good actor"]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": {"pos": "good", "neg": "good film"}}, "is the start of another"),
        ({"labels": {"pos": "good"}}, "'neg' is unknown to the model"),
        ({"labels": {"poss": "good"}}, "which the data lacks"),
        ({"prompt": "no place"}, "needs {text}"),
        ({"prompt": "{first} {second}"}, "not pairs"),
        ({"labels": {"pos": "good", "neg": "bad"}, "max_length": 5000}, "Lower max_length"),
    ],
)
def test_a_prompt_that_cannot_work_is_refused(suite, options, message):
    small("gpt2", "AutoModelForCausalLM")
    with pytest.raises(InputError, match=message):
        run(suite | {"models": {"hf-prompt": {"checkpoint": "m"} | options}})


@pytest.mark.long
@pytest.mark.slow
@pytest.mark.network
def test_flan_t5_tells_sentiment_and_can_be_attacked():
    rows = [("a wonderful and moving film", "positive"), ("the best story of the year", "positive")]
    rows += [("a dull and boring mess", "negative"), ("the worst acting I have seen", "negative")]
    dataset = {"use": "text-files", "test": write_table(Path("t.csv"), rows)}
    results = run(
        {
            "dataset": dataset,
            "models": {"hf-prompt": {"checkpoint": "google/flan-t5-small"}},
            "attacks": {"deepwordbug": {}},
        }
    )
    assert value(results, "none", "none", "accuracy") == 1
    assert value(results, "none", "deepwordbug", "robust_accuracy") < 1
