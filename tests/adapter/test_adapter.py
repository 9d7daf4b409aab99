import re
import shutil
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

import pytest

from benchbox import InputError
from benchbox_text.budget import TextBudget
from benchbox_textattack import adapter, offline
from benchbox_textattack.plugin import RECIPES
from helpers import cli, run, save, value
from toys import NoisyScores

needs_extra = pytest.mark.skipif(not find_spec("textattack"), reason="run by `make test-textattack`")
SUITE = {
    "dataset": {"use": "wordnet-glosses", "train_examples": 4000},
    "examples": 60,
    "models": {"word-cnn": {"epochs": 4, "learning_rate": 0.01}},
}


@pytest.fixture(scope="module")
def nltk_data(data_dir, tmp_path_factory):
    import nltk

    # A copy, as NLTK refuses files that others may write to.
    folder = tmp_path_factory.mktemp("nltk") / "nltk_data"
    shutil.copytree(data_dir / "nltk_data", folder, copy_function=shutil.copyfile)
    nltk.data.path.insert(0, str(folder))
    return folder


@pytest.mark.skipif(bool(find_spec("textattack")), reason="the extra is installed")
def test_without_the_extra_the_message_names_it():
    assert "pip install '.[textattack]'" in cli("run", save(SUITE), "--attack", "textattack", status=2)


@needs_extra
def test_native_pwws_gives_textattacks_texts(nltk_data):
    attacks = {"theirs": {"use": "textattack", "recipe": "pwws"}, "ours": {"use": "pwws", "variant": "textattack"}}
    rows = run(SUITE | {"attacks": attacks}).rows
    theirs, ours = (rows[rows["attack"] == name].set_index("example") for name in attacks)
    assert (theirs["outcome"] == "success").sum() > 20
    assert theirs["outcome"].equals(ours["outcome"])
    assert (theirs["input"] == ours["input"]).mean() >= 0.98


@needs_extra
def test_native_deepwordbug_is_as_strong_as_textattacks(nltk_data):
    attacks = {"theirs": {"use": "textattack", "recipe": "deepwordbug"}, "deepwordbug": {}}
    results = run(SUITE | {"attacks": attacks, "examples": 100})
    theirs, ours = (value(results, "none", name, "robust_accuracy") for name in attacks)
    assert ours <= theirs + 0.05 < value(results, "none", "none", "accuracy") - 0.2


@needs_extra
def test_deepwordbug_keeps_the_budget_and_the_query_cap(nltk_data):
    recipe = {"use": "textattack", "recipe": "deepwordbug"}
    attacks = {"bug": recipe, "capped": recipe | {"max_queries": 5}}
    results = run(SUITE | {"attacks": attacks, "budget": {"max_substitution_rate": 0.2}, "examples": 24})
    assert value(results, "none", "bug", "attack_success") > 0.3
    assert results.rows["substitution_rate"].max() <= 0.2
    capped = results.rows.query("attack == 'capped'")
    assert capped["queries"].max() <= 5
    assert set(capped["outcome"]) <= {"out_of_budget", "already_wrong"}


@needs_extra
def test_a_randomized_system_is_asked_anew_and_judged_by_us(nltk_data):
    asked = []

    class Watched(NoisyScores):
        def predict(self, model, texts, rngs):
            # Neither the harness's probes nor its judging send different texts together.
            asked.extend(texts if len(set(texts)) > 1 else [])
            return super().predict(model, texts, rngs)

    results = run(SUITE | {"attacks": {"textattack": {}}, "examples": 18}, defenses={"noise": Watched(deviation=2)})
    rows = results.rows.query("defense == 'noise' and attack == 'textattack'")
    assert len(asked) > len(set(asked))
    assert (rows["found_at"].notna() & (rows["outcome"] == "failure")).any()


@needs_extra
@pytest.mark.parametrize(("recipe", "command"), [("pwws", "nltk.downloader"), ("pso", "benchbox_textattack pso")])
def test_a_missing_asset_gives_one_message_and_no_download(recipe, command, tmp_path, nltk_data):
    suite = SUITE | {
        "attacks": {"textattack": {"recipe": recipe}},
        "examples": 3,
        "models": {"word-cnn": {"epochs": 1}},
    }
    env = {"HOME": tmp_path, "NLTK_DATA": tmp_path if recipe == "pwws" else nltk_data}
    output = cli("run", save(suite), "--jobs", 1, env=env, status=1)
    assert output.count(f"run: python -m {command}") == 1
    assert "Traceback" not in output
    assert not [path for path in Path(".cache/textattack").rglob("*") if path.is_file() and path.stat().st_size]


@pytest.mark.parametrize(
    ("recipe", "reason"),
    [
        *((name, "TensorFlow") for name in ("alzantot", "bae", "bert-attack", "clare", "textbugger", "textfooler")),
        *((name, "does not aim at a wrong answer") for name in ("input-reduction", "kuleshov")),
    ],
)
def test_recipes_that_cannot_run_or_prove_nothing_are_not_offered(recipe, reason):
    with pytest.raises(InputError, match=f"{recipe} is not offered: it .*{reason}"):
        run(SUITE | {"attacks": {"textattack": {"recipe": recipe}}})


@needs_extra
def test_every_recipe_offered_aims_at_a_flip_without_tensorflow():
    folder = Path(find_spec("textattack").origin).parent
    modules = dict(
        re.findall(r'"([\w-]+)": "textattack\.attack_recipes\.(\w+)"', (folder / "attack_args.py").read_text())
    )
    sources = [path.read_text() for path in (folder / "attack_recipes").glob("*.py")]
    for recipe in get_args(RECIPES):
        (source,) = (each for each in sources if f"class {modules[recipe]}(" in each)
        assert "UntargetedClassification(model_wrapper)" in source, recipe
        assert not re.search("UniversalSentenceEncoder|Google1Billion", source), recipe


@needs_extra
def test_a_new_space_counts_as_one_change_and_special_tokens_stay(nltk_data):
    text = "good film [SEP] with a story and a plot and a cast too"
    with offline.no_downloads("deepwordbug"):
        from textattack.shared import AttackedText

        limits = adapter._limits(text, TextBudget(max_substitution_rate=0.1), ["[SEP]"])
    edits = [("good", "go od"), ("a ", "the "), ("[SEP]", "[SPE]")]
    assert [limits._check_constraint(AttackedText(text.replace(*edit)), None) for edit in edits] == [True, False, False]


@needs_extra
@pytest.mark.network
def test_after_an_earlier_hub_call_cached_files_are_served_and_nothing_is_fetched():
    import transformers
    from huggingface_hub import hf_hub_download

    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    cached = hf_hub_download(name, "config.json")
    transformers.AutoTokenizer.from_pretrained(name)
    with offline.no_downloads("pwws"):
        assert hf_hub_download(name, "config.json") == cached
        assert transformers.AutoTokenizer.from_pretrained(name).sep_token == "[SEP]"
    with pytest.raises(InputError, match="needs an asset"), offline.no_downloads("pwws"):
        hf_hub_download(name, "config.json", cache_dir="empty")
    assert not list(Path().rglob("config.json"))
    assert hf_hub_download(name, "config.json", cache_dir="empty")
