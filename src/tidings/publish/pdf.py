"""A page as PDF. The page's own style sets the margins, the running title and the page numbers."""

import logging

from tidings.errors import MissingExtraError, require_extra


def of_page(html: str) -> bytes:
    require_extra("pdf", "A PDF")
    try:
        import weasyprint
    except OSError:
        raise MissingExtraError(
            "A PDF needs the system's Pango library. On Debian, install libpangoft2-1.0-0."
        ) from None
    logging.getLogger("weasyprint").setLevel(logging.CRITICAL)  # it warns of each rule that is for screens
    only_pictures_within = weasyprint.URLFetcher(allowed_protocols={"data"})
    return bytes(weasyprint.HTML(string=html, url_fetcher=only_pictures_within).write_pdf())
