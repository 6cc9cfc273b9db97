"""What a name that somebody types may look like."""

import unicodedata

from labeling.errors import InputError

MAX_NAME = 80


def clean_name(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", name).split())
    # The two joiners are part of Persian and Indic spelling, and of emoji.
    visible = name.replace("\u200c", "").replace("\u200d", "")
    if not visible.strip() or len(name) > MAX_NAME or not visible.isprintable():
        raise InputError("A name needs 1 to 80 visible characters.")
    return name
