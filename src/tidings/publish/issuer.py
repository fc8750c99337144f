"""The issuer's logo, made small enough for every message."""

import io
from pathlib import Path

from PIL import Image

from tidings.errors import InputError
from tidings.store.home import Home

LOGO_PIXELS, MAX_LOGO_PIXELS = (480, 96), 25_000_000


def logo(home: Home) -> bytes | None:
    """As PNG, at twice the size at which it is shown."""
    if not (setting := home.settings.issuer.logo):
        return None
    path, encoded = home.path / Path(setting).expanduser(), io.BytesIO()
    try:
        with Image.open(path, formats=("PNG", "JPEG", "GIF", "WEBP")) as picture:
            if picture.width * picture.height > MAX_LOGO_PIXELS:
                raise InputError(f"The logo {path} has over 25 million pixels. Make it smaller.")
            picture.thumbnail(LOGO_PIXELS)
            picture.convert("RGBA").save(encoded, "PNG")
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"The logo {path} cannot be read. Give a PNG, JPEG, GIF or WebP picture.") from error
    return encoded.getvalue()
