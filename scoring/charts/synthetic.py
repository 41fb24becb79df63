"""Synthetic charts with known reaction amplitudes, for the example case and for tests."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scoring.charts.labels import CHANNEL_ALIASES, Channel
from scoring.charts.recording import ChartEvent, Recording, SampleArray, Signal

_FIRST_ONSET = 30.0
_ONSET_INTERVAL = 25.0
_QUESTION_SECONDS = 3.5


class SyntheticQuestion(NamedTuple):
    """A question and its reaction strengths. A strength of 1 is a typical reaction."""

    label: str
    eda: float = 0.3
    cardio: float = 0.2
    breathing: float = 0.0
    vasomotor: float = 0.2
    text: str = ""
    reply: str = "No"


def synthesize_recording(
    questions: Sequence[SyntheticQuestion],
    rng: np.random.Generator,
    *,
    chart: int = 1,
    rate: float = 30,
    noise: float = 1.0,
    drift: float = 1.0,
) -> Recording:
    """Return a synthetic recording of `questions`.

    `noise` and `drift` are multiples of a typical level, and do not affect the other components.
    """
    onsets = _FIRST_ONSET + _ONSET_INTERVAL * np.arange(len(questions))
    onsets += rng.uniform(-1, 1, len(questions))
    ends = onsets + _QUESTION_SECONDS + rng.uniform(-0.5, 0.5, len(questions))
    answers = ends + rng.uniform(0.5, 1.0, len(questions))
    end_onset = float(onsets[-1] + _ONSET_INTERVAL)
    time = np.arange(round((end_onset + 15) * rate)) / rate

    def sum_reactions(strengths: Sequence[float], latency: float, rise: float) -> SampleArray:
        """Return the sum of reactions that each peak at their strength after `rise` seconds."""
        elapsed = np.maximum(time - (onsets + latency)[:, None], 0) / rise
        return np.asarray(np.asarray(strengths) @ (elapsed * np.exp(1 - elapsed)) ** 2)

    def generate_drift(seconds: float) -> SampleArray:
        periods, phases = seconds * rng.uniform(0.7, 1.4, 3), rng.uniform(0, 2 * np.pi, 3)
        return np.asarray(np.sin(2 * np.pi * time[:, None] / periods + phases).mean(axis=1))

    def generate_phase(per_minute: float, jitter: float) -> SampleArray:
        return np.asarray(
            2 * np.pi * np.cumsum(1 + jitter * generate_drift(40)) * per_minute / 60 / rate
        )

    breath_phase, pulse_phase = generate_phase(15, 0.08), generate_phase(74, 0.05)
    breathing = np.sin(breath_phase) + 0.18 * np.sin(2 * breath_phase + 0.6)
    breathing *= 1 - 0.35 * sum_reactions([question.breathing for question in questions], 0, 6)
    pulse = (
        np.sin(pulse_phase)
        + 0.35 * np.sin(2 * pulse_phase - 0.5)
        + 0.12 * np.sin(3 * pulse_phase - 1)
    )
    clean_signals: dict[Channel, SampleArray] = {
        "upper": breathing,
        "lower": 0.85 * np.interp(time - 0.2, time, breathing),
        "eda": 2 * sum_reactions([question.eda for question in questions], 1.6, 3.2),
        "cardio": 0.9 * sum_reactions([question.cardio for question in questions], 1.2, 5)
        + 0.6 * pulse,
        "vasomotor": pulse
        * np.exp(-0.45 * sum_reactions([q.vasomotor for q in questions], 2, 5.5)),
        "activity": 0.04 * breathing,
    }
    drifts = {
        channel: 0.15 * drift * (generate_drift(240) - time / 300) for channel in clean_signals
    }
    signals = {
        CHANNEL_ALIASES[channel][0]: Signal(
            rate, 10 + values + drifts[channel] + 0.006 * noise * rng.standard_normal(len(time))
        )
        for channel, values in clean_signals.items()
    }
    question_events = (
        ChartEvent(
            question.label, float(onset), float(end), float(answer), question.reply, question.text
        )
        for question, onset, end, answer in zip(questions, onsets, ends, answers, strict=True)
    )
    events = (ChartEvent("X", 6, 10), *question_events, ChartEvent("XX", end_onset, end_onset + 4))
    return Recording(
        f"Invented chart {chart}",
        signals,
        events,
        exam="INVENTED",
        series="1",
        chart=f"{chart:02}A",
        instrument="Invented signals",
    )
