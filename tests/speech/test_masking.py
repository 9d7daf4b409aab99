import numpy as np
import torch

from benchbox_speech.dsp.masking import Masking


def plain_threshold(wave):
    """The published steps, frame by frame and masker by masker."""
    hertz = np.arange(1025) * 16000 / 2048
    bark = 13 * np.arctan(0.00076 * hertz) + 3.5 * np.arctan((hertz / 7500) ** 2)
    khz = np.maximum(hertz, 1) / 1000
    quiet = np.where(bark > 1, 3.64 * khz**-0.8 - 6.5 * np.exp(-0.6 * (khz - 3.3) ** 2) + 0.001 * khz**4 - 12, -np.inf)
    frames = np.lib.stride_tricks.sliding_window_view(wave, 2048)[::512]
    power = np.abs(np.fft.rfft(frames * np.hanning(2049)[:-1])) ** 2
    for row in power * 10**9.6 / power.max():
        maskers = []
        for index in range(1, 1024):
            level = 10 * np.log10(row[index - 1 : index + 2].sum())
            if row[index - 1] < row[index] > row[index + 1] and level > quiet[index]:
                if not maskers or bark[index] - maskers[-1][0] >= 0.5:
                    maskers.append((bark[index], level))
                elif level > maskers[-1][1]:
                    maskers[-1] = bark[index], level
        total = 10 ** (quiet / 10)
        for place, level in maskers:
            slope = np.where(bark <= place, 27, -27 + 0.37 * max(level - 40, 0))
            total += 10 ** ((level - 6.025 - 0.275 * place + slope * (bark - place)) / 10)
        yield total


def test_the_threshold_equals_the_plain_steps(clips):
    wave = clips[0].input[4000:16000]
    expected = np.stack(list(plain_threshold(wave.double().numpy())))
    np.testing.assert_allclose(Masking(wave).threshold, expected, rtol=2e-3, atol=1e-9)


def test_noise_exceeds_the_mask_more_than_an_echo_of_the_clip(clips):
    wave = clips[0].input
    masking, noise = Masking(wave), torch.randn(len(wave)) * wave.std()
    assert masking.excess(0.03 * wave) * 100 < masking.excess(0.03 * noise)


def test_gradients_are_finite_for_no_perturbation_on_digital_silence(clips):
    for wave in (torch.cat([torch.zeros(8000), clips[0].input]), torch.zeros(500)):
        delta = torch.zeros_like(wave, requires_grad=True)
        loss = Masking(wave).excess(delta)
        assert loss == 0
        assert torch.autograd.grad(loss, delta)[0].isfinite().all()
