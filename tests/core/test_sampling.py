from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchbox import Example
from benchbox.suite.sampling import ordered
from helpers import page, run_lexicon, value
from toys import write_table


@given(st.lists(st.integers(1, 40), min_size=2, max_size=5), st.integers(0, 9))
def test_every_prefix_keeps_the_shares_of_the_classes(sizes, seed):
    examples = [Example(f"{label}-{n}", "", label) for label, size in enumerate(sizes) for n in range(size)]
    seen = Counter()
    for count, example in enumerate(ordered(examples, seed, "proportional"), 1):
        seen[example.label] += 1
        assert all(
            abs(seen[label] - count * size / len(examples)) <= len(sizes) / 2 for label, size in enumerate(sizes)
        )


@given(st.integers(2, 5), st.integers(1, 20), st.integers(0, 9))
def test_classes_of_one_size_have_one_order(classes, size, seed):
    examples = [Example(f"{label}-{n}", "", label) for label in range(classes) for n in range(size)]
    assert ordered(examples, seed, "proportional") == ordered(examples, seed, "balanced")


@pytest.mark.parametrize(
    ("sampling", "accuracy", "stated"),
    [({}, 0.8, "shares of the classes"), ({"sampling": "balanced"}, 0.5, "is balanced")],
)
def test_accuracy_means_one_thing_at_every_size(suite, sampling, accuracy, stated):
    # The model is right on the large class, and wrong on the small one.
    write_table(Path("test.csv"), [(f"good film {n}", "pos" if n % 5 else "neg") for n in range(300)])
    del suite["examples"]
    for examples in (10, 100, None):
        results = run_lexicon(suite | sampling, examples=examples, attacks=[])
        assert value(results, "none", "none", "accuracy") == accuracy
        assert stated in page(results)
