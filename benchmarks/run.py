"""Time benchbox and its peers side by side, on one thread each, and print a Markdown table.

    make benchmark                      # every row: about two hours
    make benchmark ROWS="masking firm"  # some rows

The rows on real corpora need BENCHBOX_DATA, and those against TextAttack need NLTK's wordnet and stopwords.
"""

import argparse
import os
from functools import partial

# Before any library reads them.
os.environ |= {f"{name}_NUM_THREADS": "1" for name in ("OMP", "MKL", "OPENBLAS", "NUMBA", "RAYON")}

import commands
import features
import scaling
import speech
import text

ROWS = {
    "cnn-imdb": partial(text.pwws, "word-cnn", "imdb", examples=20),
    "cnn-ag": partial(text.pwws, "word-cnn", "ag-news", examples=100),
    "lstm-ag": partial(text.pwws, "lstm", "ag-news", examples=60),
    "bi-lstm-ag": partial(text.pwws, "bi-lstm", "ag-news", examples=60),
    "lstm-imdb": partial(text.pwws, "lstm", "imdb", examples=10),
    "bi-lstm-imdb": partial(text.pwws, "bi-lstm", "imdb", examples=10),
    "distilbert": partial(text.pwws, "hf-classifier", "imdb", examples=4),
    "rse-epoch": text.rse_epoch,
    "cw": partial(speech.cw, clips=4),
    "cw-lr10": partial(speech.cw, clips=2, learning_rate=10),
    "masking": speech.masking,
    "firm": speech.firm,
    "help": commands.help_,
    "workers": commands.workers,
    "tenfold": scaling.tenfold,
    "audio": features.audio,
    "words": features.words,
    "report": features.report,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    chosen = parser.parse_args().rows or list(ROWS)
    if unknown := set(chosen) - set(ROWS):
        parser.error(f"unknown rows: {', '.join(sorted(unknown))}")
    print("| Work | Peer | Peer's | benchbox | Result (spread) |\n|---|---|---|---|---|")
    for name in chosen:
        for line in ROWS[name]():
            print(f"| {' | '.join(line)} |", flush=True)
