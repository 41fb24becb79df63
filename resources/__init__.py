"""Data that ships with the product: references, protocols, formats, fonts, icons, examples."""

from pathlib import Path

__version__ = "2.0.0"

RESOURCE_DIRECTORY = Path(__file__).parent
