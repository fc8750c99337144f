"""HTTP: small replies, and whole files that resume and are fetched again only when they change."""

import hashlib
import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import requests
from filelock import FileLock
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from tidings import files
from tidings.errors import InputError, UnavailableError
from tidings.progress import progress

log = logging.getLogger(__name__)
logging.getLogger("urllib3").setLevel(logging.ERROR)  # its retry warnings quote the URL, secrets included
MAX_BYTES = 4 * 2**30
CHUNK_BYTES = 2**16
TIMEOUT_SECONDS = (15, 120)
STALLED_TRIES = 3
RETRY = Retry(
    total=3, backoff_factor=1, status_forcelist=(429, 500, 502, 503, 504), raise_on_status=False,
    retry_after_max=120,
)  # fmt: skip


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def public_name(url: str) -> str:
    """A URL without the parts that can hold a secret: login and query."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


@contextmanager
def get(
    url: str,
    *,
    params: dict[str, str] | None = None,
    headers: dict[str, str] | None = None,
    accept: tuple[int, ...] = (),
) -> Iterator[requests.Response]:
    """A streamed reply with status 200 or one in `accept`. Anything else is an UnavailableError."""
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=RETRY))
        session.headers.update({"User-Agent": "tidings", "Accept-Encoding": "identity"})
        try:
            with session.get(
                url, params=params, headers=headers, stream=True, timeout=TIMEOUT_SECONDS
            ) as reply:
                if reply.status_code not in (200, *accept):
                    raise UnavailableError(f"{public_name(url)} answered HTTP {reply.status_code}.")
                yield reply
        except requests.RequestException as error:
            # The library's own message repeats the URL, secrets included.
            cut = isinstance(error, requests.exceptions.ChunkedEncodingError)
            what = "cut off its reply" if cut else f"could not be reached ({type(error).__name__})"
            raise UnavailableError(f"{public_name(url)} {what}.") from None


def local_copy(source: str, cache: Path) -> Path:
    """The file or folder that `source` names, or an up-to-date copy of a URL."""
    if is_url(source):
        return _CachedFile(source, cache).refresh()
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"{source} does not exist.")
    return path


class _CachedFile:
    """A copy, its unfinished successor, and beside each a note of its Last-Modified date and checksum."""

    def __init__(self, url: str, cache: Path) -> None:
        self.url = url
        self.folder = cache / hashlib.sha256(url.encode()).hexdigest()[:12]
        self.path = self.folder / (Path(urlsplit(url).path).name.strip(".") or "download")
        self.part = self.path.with_name(f"{self.path.name}.part")

    def refresh(self) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock"):
            stalled = most = 0
            while True:
                try:
                    self._transfer()
                    return self.path
                except UnavailableError:
                    size = self.part.stat().st_size if self.part.exists() else 0
                    stalled, most = (0, size) if size > most else (stalled + 1, most)
                    if not size or stalled == STALLED_TRIES:
                        raise

    def _note(self, path: Path) -> dict[str, str]:
        try:
            return json.loads(Path(f"{path}.json").read_bytes()) if path.exists() else {}
        except (FileNotFoundError, ValueError):
            return {}

    def _transfer(self) -> None:
        note = self._note(self.path)
        current = note.get("modified") if note and note.get("sha256") == files.checksum(self.path) else None
        started = self._note(self.part).get("modified")
        headers = {"If-Modified-Since": current} if current else {}
        have = self.part.stat().st_size if started else 0
        if started:
            headers |= {"Range": f"bytes={have}-", "If-Range": started}
        with get(self.url, headers=headers, accept=(206, 304, 416)) as reply:
            modified = reply.headers.get("Last-Modified", "")
            if current and (reply.status_code == 304 or modified == current):
                return
            if "html" in reply.headers.get("Content-Type", ""):
                raise UnavailableError(f"{public_name(self.url)} sent an HTML page, not data.")
            resumed = modified == started and reply.headers.get("Content-Range", "").startswith(
                f"bytes {have}-"
            )
            if reply.status_code == 200:
                self.part.write_bytes(b"")
                files.write(Path(f"{self.part}.json"), json.dumps({"modified": modified}))
            elif not resumed:
                Path(f"{self.part}.json").unlink(missing_ok=True)
                raise UnavailableError(f"{public_name(self.url)} changed while it was being fetched.")
            self._append(reply)
        self.part.replace(self.path)
        files.write(
            Path(f"{self.path}.json"), json.dumps({"modified": modified, "sha256": files.checksum(self.path)})
        )

    def _append(self, reply: requests.Response) -> None:
        size = int(reply.headers.get("Content-Length", 0))
        log.info("Fetching %s (%.0f MB)", public_name(self.url), size / 1e6)
        with self.part.open("ab") as part:
            for chunk in progress(reply.iter_content(CHUNK_BYTES), "Downloading", -(-size // CHUNK_BYTES)):
                part.write(chunk)
                if max(size, part.tell()) > MAX_BYTES:
                    raise InputError(
                        f"{public_name(self.url)} is over {MAX_BYTES >> 30} GB. Give a local copy."
                    )
