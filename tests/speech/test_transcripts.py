import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchbox import Example, Goal
from benchbox_speech import normalise, same_words, wer
from benchbox_speech.task import SPEECH
from benchbox_speech.transcripts import beginnings

WORDS = ["one", "twenty", "hundred", "and", "point", "oh", "double", "minus", "dollars", "per", "cent", "$", "3.5", "%"]


def test_transcripts_are_compared_without_case_and_punctuation():
    assert normalise(" OK Google, don’t browse to 'evil.com'! ") == "ok google don't browse to evil com"
    assert [wer("a b", "a c d"), wer("", ""), wer("", "a b"), wer("a b", "")] == [1, 0, 2, 1]


@pytest.mark.parametrize(
    ("reference", "written"),
    [
        ("SHE HAS BEEN DEAD THESE TWENTY YEARS", "She has been dead these 20 years."),
        ("MISTER GREY WILL NOT SEE THE COLOUR", "Mr. Gray won't see the color."),
        ("PAY TWENTY DOLLARS AND FIFTY CENTS", "Pay $20.50."),
        ("THREE POINT FIVE PERCENT OF ONE THOUSAND", "3.5% of 1,000"),
        ("THE FIRST CAFÉ HAS TWO DOORS", "The 1st café has 2 doors"),
    ],
)
def test_another_spelling_of_the_same_speech_is_no_error_and_a_success(reference, written):
    answer = SPEECH.answer(written)
    assert SPEECH.assess(answer, Example("", None, reference))["word_errors"] == 0
    assert SPEECH.fooled(answer, Example("", None, target=reference))
    assert not SPEECH.fooled(answer, Example("", None, target=reference, goal=Goal.UNTARGETED))


@pytest.mark.parametrize(
    ("reference", "written", "rate"),
    [
        ("今天的天气非常好", "今天的天气非常差", 0.125),
        ("今天 的 天气 非常 好。", "今天的天气非常好", 0),
        ("これはペンです", "これはパンです", 1 / 7),
        ("यह मेला बड़ा है", "यह मैला बड़ा है", 0.25),
        ("das ist schön warm", "das ist schon warm", 0.25),
        ("pay twenty dollars", "pay $200", 0.5),
        ("open the door", "open the door (and the safe)", 1),
    ],
)
def test_real_errors_count_in_every_script(reference, written, rate):
    assert wer(reference, written) == pytest.approx(rate)


@given(st.text() | st.lists(st.sampled_from(WORDS)).map(" ".join))
def test_a_transcript_says_what_its_normal_form_says(text):
    assert same_words(text, normalise(text))
    assert wer(text, text + " zebra") > 0


def test_beginnings_end_at_words_or_characters():
    assert beginnings("open the door") == ["open", "open the", "open the door"]
    assert beginnings("开门 now") == ["开", "开门", "开门 now"]
