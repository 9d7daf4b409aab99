import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchbox import read_table
from benchbox_text import Text, tokens
from benchbox_text.attacks.pwws import TEXTATTACK_WORD
from benchbox_text.lexicon import wordnet
from benchbox_text.lexicon.words import substitutions
from benchbox_text.task import TEXT

MESSY = st.lists(
    st.sampled_from(
        ["a", "Bé", "it's", "x-y", "--", "'", " ", "\n", ".", "<br />", "_", "[UNK]", "7", "很好", "ดี", "मेला"]
    )
).map("".join)
PATTERNS = st.sampled_from([None, TEXTATTACK_WORD])


@given(st.text() | MESSY, PATTERNS)
def test_splitting_loses_no_byte(text, pattern):
    split = Text.split(text, pattern)
    assert str(split) == text
    assert split.tokens == tokens(text)


@given(MESSY, PATTERNS, st.data())
def test_tokens_follow_replacements(text, pattern, data):
    split = Text.split(text + " end", pattern)
    for _ in range(3):
        site = data.draw(st.integers(0, len(split.words) - 1))
        split = split.replace(site, data.draw(st.sampled_from(["New", "no good", "U.S.", "[UNK]", "看"])))
        assert split.tokens == tokens(str(split))


def test_one_swap_keeps_every_other_byte():
    text = "I can't stay restrained in a well-known  café.<br />'OK'"
    split = Text.split(text)
    assert split.words == ["I", "can't", "stay", "restrained", "in", "a", "well-known", "café", "OK"]
    assert str(split.replace(4, "inside")) == text.replace(" in ", " inside ")


def test_a_phrase_is_one_substitution_and_shifts_no_site():
    changed = Text.split("a bad film indeed").replace(1, "no good").replace(2, "movie")
    assert str(changed) == "a no good movie indeed"
    assert substitutions("a bad film indeed", str(changed)) == 2
    assert substitutions("a bad film", "a no good film") == 1


@pytest.mark.parametrize(
    ("perturbed", "rate"),
    [("a b c d", 0), ("a x c y", 0.5), ("w x y z", 1), ("a b d", 0.25), ("a b c d" + " !" * 16, 1), ("a b c  d", 0.25)],
)
def test_substitution_rates(perturbed, rate):
    assert TEXT.measure("a b c d", perturbed)["substitution_rate"] == rate


def test_wordnet_works_offline():
    assert wordnet.synonyms("movies")[0] == "film"
    assert "movie" not in wordnet.synonyms("movies")
    assert "goose" in wordnet.lemmas("geese")
    assert wordnet.synonyms("in") == wordnet.synonyms("qwertz") == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("यह किताब बहुत अच्छी है।", "यह किताब बहुत अच्छी है"),
        ("இந்த படம் நன்றாக இருந்தது", "இந்த படம் நன்றாக இருந்தது"),
        ("هَذَا فِيلْمٌ جَمِيلٌ", "هَذَا فِيلْمٌ جَمِيلٌ"),
        ("من می\u200cخواهم", "من می\u200cخواهم"),
        ("这个故事非常精彩。", "这个 故事 非常 精彩"),
        ("この映画はとても面白い", "この 映画 は とても 面白い"),
        ("หนังเรื่องนี้ดีมาก", "หนัง เรื่อง นี้ ดี มาก"),
        ("我的iPhone坏了", "我的 iphone 坏 了"),
        ("good ❤️ film", "good film"),
    ],
)
def test_words_are_words_in_every_script(text, words):
    assert tokens(text) == words.split(" ")


@pytest.mark.parametrize(
    ("original", "perturbed"),
    [("这个故事非常精彩", "这个故事非常出色"), ("这个故事很棒", "这个故事很好"), ("หนังเรื่องนี้ดีมาก", "หนังเรื่องนี้เยี่ยมมาก")],
)
def test_one_swap_counts_once_without_spaces_too(original, perturbed):
    assert substitutions(original, perturbed) == substitutions(perturbed, original) == 1


@pytest.mark.parametrize("name", ["imdb", "ag_news", "dbpedia_14", "sst2"])
def test_real_english_is_taken_for_english(data_dir, name):
    texts = [row["text"] for _, row in read_table(data_dir / name / "test.jsonl.gz", ["text"])]
    assert all(wordnet.are_english(texts[start::40][:20]) for start in range(20))
