"""Colors by role, from Okabe and Ito's color-blind-safe palette."""

from typing import Literal

from scoring.series.rules import Outcome

Color = Literal[
    "deceptive",
    "truthful",
    "neutral",
    "green",
    "red",
    "purple",
    "amber",
    "ink",
    "muted",
    "grid",
    "paper",
]
Palette = dict[Color, str]

LIGHT_PALETTE: Palette = {
    "deceptive": "#b84a00",
    "truthful": "#0068a5",
    "neutral": "#6b7280",
    "green": "#00805d",
    "red": "#c62828",
    "purple": "#a3508a",
    "amber": "#a87200",
    "ink": "#1b2430",
    "muted": "#566170",
    "grid": "#d9dee5",
    "paper": "#ffffff",
}
DARK_PALETTE: Palette = {
    "deceptive": "#ff9552",
    "truthful": "#62b8f0",
    "neutral": "#a3abb8",
    "green": "#3fcb9f",
    "red": "#ff7b72",
    "purple": "#e59bcb",
    "amber": "#f0c24b",
    "ink": "#e8ecf1",
    "muted": "#a6b0bd",
    "grid": "#3a434f",
    "paper": "#20262e",
}

OUTCOME_COLORS: dict[Outcome, Color] = {
    "DI": "deceptive",
    "NDI": "truthful",
    "INC": "neutral",
    "NO": "neutral",
}
CATEGORY_COLORS: tuple[Color, ...] = ("purple", "green", "amber", "neutral", "ink")
"""Colors for categories other than deceptive and truthful, such as scorers or protocols."""
