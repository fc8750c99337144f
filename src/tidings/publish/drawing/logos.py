"""The issuer's logo, made small enough for every message."""

import io
import logging
from pathlib import Path

from PIL import Image

from tidings.settings import LOGO_FORMATS
from tidings.store.home import Home

log = logging.getLogger(__name__)
LOGO_PIXELS = (480, 96)


def logo(home: Home) -> bytes | None:
    """As PNG, at twice the size at which it is shown."""
    if not (setting := home.settings.issuer.logo):
        return None
    path = home.path / Path(setting).expanduser()
    encoded = io.BytesIO()
    try:
        with Image.open(path, formats=LOGO_FORMATS) as picture:
            picture.thumbnail(LOGO_PIXELS)
            picture.convert("RGBA").save(encoded, "PNG")
    except OSError as error:  # the settings check only its header, and a bulletin does not wait for a logo
        log.warning("The logo is left out, because it is damaged: %s", error)
        return None
    return encoded.getvalue()
