"""The FIRM paper's tables."""

import math
from itertools import product

from benchbox.report.cells import figure
from benchbox.results import statistics
from benchbox.results.schema import NONE
from evidence import NOT_RUN, Cell, Evidence, Table, difference, with_verdicts

DETECTORS = ("td", "rf", "firm")
LIBRISPEECH, WHISPER = ("librispeech", "wav2vec2"), ("librispeech", "whisper")
DEEPSPEECH, LINGVO = ("common-voice", "DeepSpeech"), ("librispeech", "Lingvo")
# Each attack, with the paper's data and model, and ours.
SETTINGS = [
    ("ws", ("demo clips", "DeepSpeech"), LIBRISPEECH),
    ("cw", DEEPSPEECH, ("common-voice", "wav2vec2")),
    ("cw", LINGVO, LIBRISPEECH),
    ("cw", LINGVO, WHISPER),
    ("psy-imp", LINGVO, LIBRISPEECH),
    ("psy-imp", LINGVO, WHISPER),
    ("psy-rob", LINGVO, LIBRISPEECH),
]


def _setting(attack: str, theirs: tuple[str, str], ours: tuple[str, str]) -> list[str]:
    return [f"`{attack}`", theirs[1], f"{ours[1]}, {ours[0]}"]


def _best_known(evidence: Evidence, *system: str) -> str:
    """Each attack counts once, on its largest sample: the lowest of several samples would be a matter of luck."""
    labels = {attack.label for entry in evidence.of(*system) for attack in entry.about.attacks if attack.adaptive}
    cells = [evidence.cell(*system, label) for label in sorted(labels)]
    aucs = {cell: cell.entry.get(cell.attack, "auc").value for cell in cells if cell.entry}
    best = min((cell for cell in aucs if not math.isnan(aucs[cell])), key=aucs.__getitem__, default=None)
    return f"{best.show('auc', False)}, `{best.attack}`, n {best.count('auc')}" if best else NOT_RUN


def detection(evidence: Evidence) -> Table:
    table = [["Attack", "Theirs on", "Ours on", "Detector", "Their AUC", "Our AUC", "n"]]
    table[0] += ["Their TP / FP", "Our TP", "Our FP", "AUC, best known attack"]
    for (attack, theirs, ours), detector in product(SETTINGS, DETECTORS):
        key, cell = ("FIRM", 1, *theirs, detector, attack), evidence.cell(*ours, detector, attack)
        aucs = [evidence.published(*key, "auc", share=False), cell.show("auc", False), cell.count("auc")]
        rates = [" / ".join(evidence.published(*key, rate) for rate in ("tpr", "fpr")), *map(cell.show, ("tpr", "fpr"))]
        table.append([*_setting(attack, theirs, ours), detector, *aucs, *rates, _best_known(evidence, *ours, detector)])
    return table


def playbacks(evidence: Evidence) -> Table:
    """PsyRob's AUC under each way of counting that the paper may have used."""
    table = [["Playbacks", "n", "Benign clips", *DETECTORS]]
    entries = [entry for each in DETECTORS if (entry := evidence.cell(*LIBRISPEECH, each, "psy-rob").entry)]
    kinds = {"Successful": ["success"], "Failed": ["failure"], "All": ["success", "failure"]}
    for (kind, outcomes), played in product(kinds.items(), (True, False)):
        aucs = []
        for entry in entries:
            rows = entry.rows["psy-rob"][entry.rows["psy-rob"]["outcome"].isin(outcomes)]
            unplayed = rows["example"].map(entry.rows[NONE].set_index("example")["score"])
            aucs.append(statistics.auc(rows["score"], rows["clean_score"] if played else unplayed, rows["source"]))
        benign = "In the same rooms" if played else "Not played"
        table.append([kind, str(aucs[0].n), benign, *(str(figure(auc, share=False)) for auc in aucs)])
    return table


def adaptive(evidence: Evidence) -> Table:
    table = [["Attack", "Detector", "Their AUC: DeepSpeech, Lingvo", "Our AUC", "n", "Evaded"]]
    table[0] += ["SNR if undetected (dB)", "SNR, unaware (dB)"]
    cases = [("cw", "cw-21-taps", "firm"), *(("cw", "cw-adaptive", detector) for detector in DETECTORS)]
    for plain, attack, detector in [*cases, *(("psy-imp", "psy-imp-adaptive", each) for each in DETECTORS[1:])]:
        cell, keys = evidence.cell(*LIBRISPEECH, detector, attack), (DEEPSPEECH, LINGVO)
        theirs = ", ".join(evidence.published("FIRM", 2, *key, detector, plain, "auc", share=False) for key in keys)
        ours = [cell.show("auc", False), cell.count("auc"), cell.show("evasion_rate")]
        noise = [cell.show("evasion_snr_db", False), Cell(cell.entry, plain).show("snr_db", False)]
        table.append([f"`{attack}`", detector, theirs, *ours, *noise])
    return table


def recovery(evidence: Evidence) -> Table:
    table = [["Attack", "WER against the true text, after FIRM's filter", "n"]]
    for attack in ("cw", "psy-imp", "cw-adaptive"):
        cell = evidence.cell(*LIBRISPEECH, "firm", attack)
        table.append([f"`{attack}`", cell.show("recovery_wer"), cell.count("recovery_wer")])
    return table


def attacks(evidence: Evidence) -> Table:
    table = [["Attack", "Theirs on", "Ours on", "Their success", "Ours", "Their WER to target", "Ours", "n"]]
    for attack, theirs, ours in SETTINGS:
        cell, row = evidence.cell(*ours, "none", attack), _setting(attack, theirs, ours)
        for metric in ("attack_success", "target_wer"):
            row += [evidence.published("FIRM", 4, *theirs, "none", attack, metric), cell.show(metric)]
        table.append([*row, cell.count("attack_success")])
    return table


def ablation(evidence: Evidence) -> Table:
    table = [["Distribution", "Window", "Their AUC: DeepSpeech", "Lingvo", "Our AUC", "n", "Our FP"]]
    for distribution, window in product(("gamma", "normal", "uniform", "mixture"), range(3, 12, 2)):
        label = f"{distribution}-{window}"
        cell = evidence.cell(*LIBRISPEECH, label, "cw")
        theirs = [evidence.published("FIRM", 5, *key, label, "cw", "auc", share=False) for key in (DEEPSPEECH, LINGVO)]
        table.append([distribution, str(window), *theirs, cell.show("auc", False), cell.count("auc"), cell.show("fpr")])
    return table


def comparisons(evidence: Evidence) -> Table:
    cases = [(attack, ours) for attack, _, ours in SETTINGS]
    cases += [("cw-adaptive", LIBRISPEECH), *((each, ("sample-speech", "wav2vec2")) for each in ("cw", "cw-adaptive"))]
    rows: list[list[str | tuple[str, float]]] = []
    for attack, ours in cases:
        *others, firm = (evidence.cell(*ours, detector, attack) for detector in DETECTORS)
        if firm.entry:
            rows.append([f"{ours[1]}, {ours[0]}", f"`{attack}`", firm.count("auc")])
            for other in others:
                if other.entry and other.entry.about.setting() == firm.entry.about.setting():
                    gap, p = difference(firm.entry, other.entry, attack)
                    rows[-1].append((f"{round(gap.value, 3) + 0.0:+.3f} (p {p:.2g})", p))
                else:
                    rows[-1].append(NOT_RUN)
    return with_verdicts(["Setting", "Attack", "n", "FIRM − TD", "FIRM − RF"], rows)
