"""What every picture shares: its colours, and its way to PNG."""

import io
import threading

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

INK = "#1c2733"
GREY = "#6b7580"
# Okabe and Ito's palette, which is safe for the common colour blindnesses.
SERIES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
DPI = 120
# A picture for half a page is as wide as a phone, and has twice the pixels.
HALF_PAGE_INCHES = 3.8
HALF_PAGE_DPI = 200
_DRAWING = threading.Lock()  # matplotlib's font caches are not thread-safe


def png(figure: Figure, dpi: float = DPI) -> bytes:
    """With a palette, which makes it a third of the size and quicker to encode."""
    figure.set_dpi(dpi)
    canvas = FigureCanvasAgg(figure)
    with _DRAWING:
        canvas.draw()
    image = Image.frombuffer("RGBA", canvas.get_width_height(), canvas.buffer_rgba()).convert("RGB")
    del canvas.renderer  # its pixels would otherwise wait, in a cycle, for the garbage collector
    encoded = io.BytesIO()
    image.quantize(method=Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE).save(
        encoded, "PNG", compress_level=4
    )
    return encoded.getvalue()
