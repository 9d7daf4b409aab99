"""Brings a stored result up to today's format as it is read. The file itself is left as it is."""

from typing import Any

Stored = dict[str, Any]


def upgrade(stored: Stored) -> Stored:
    return _add_price(stored) if stored["format"] == 1 else stored


def _add_price(stored: Stored) -> Stored:
    """Format 1 does not say how its task prices a break. Speech rows hold all that a price is worked out from."""
    task = stored["provenance"]["task"]
    if task["name"] == "speech":
        task["price"] = {
            "column": "snr_db",
            "title": "SNR (dB)",
            "limit": "min_snr_db",
            "break_name": "break_snr_db",
            "break_title": "Break SNR (dB)",
            "price_name": "price_db",
            "price_title": "Price (dB)",
        }
    return stored | {"format": 2}
