"""HTTP: small replies, and whole files that resume and are fetched again only when they change."""

import hashlib
import json
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import requests
import urllib3
from filelock import FileLock
from requests.adapters import HTTPAdapter

from tidings import files
from tidings.deadlines import within
from tidings.errors import InputError, UnavailableError
from tidings.ingest import integrity
from tidings.progress import progress
from tidings.text import file_stem
from tidings.urls import is_url, public_name, with_escaped_login

log = logging.getLogger(__name__)
logging.getLogger("urllib3").setLevel(logging.ERROR)  # its retry warnings quote the URL, secrets included
MAX_BYTES = 4 * 2**30
CHUNK_BYTES = 2**16
# A host has this long to start its reply, retries included, and then this long for each CHUNK_BYTES of it.
PATIENCE_SECONDS = 60.0
TRANSFER_SECONDS = 3600.0
CONNECT_SECONDS = 10
STALLED_TRIES = 3
RETRY = urllib3.Retry(
    total=3, read=1, backoff_factor=1, status_forcelist=(429, 500, 502, 503, 504), raise_on_status=False,
    retry_after_max=15,
)  # fmt: skip

# Given a new download and the copy that it would replace, it raises an InputError to keep the copy.
type ReplacementCheck = Callable[[Path, Path], None]


class TooSlowError(UnavailableError):
    """The host missed a deadline, so asking it again at once would only hold up the job."""


@contextmanager
def get(
    url: str,
    *,
    params: dict[str, str] | None = None,
    headers: dict[str, str] | None = None,
    accept: tuple[int, ...] = (),
) -> Iterator[requests.Response]:
    """A reply with status 200 or one in `accept`, to be read with `body`.

    Any other is an UnavailableError.
    """
    name = public_name(url)
    url = with_escaped_login(url)
    if not url.lower().startswith(("http://", "https://")):
        raise InputError(f"{name} cannot be fetched: give an http or https address, or a local copy.")
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=RETRY))
        session.headers.update({"User-Agent": "tidings", "Accept-Encoding": "identity"})

        def ask() -> requests.Response:
            timeouts = (CONNECT_SECONDS, PATIENCE_SECONDS)
            return session.get(url, params=params, headers=headers, stream=True, timeout=timeouts)

        # The libraries' own messages repeat the URL, secrets included.
        try:
            with within(PATIENCE_SECONDS, ask) as reply:
                if reply.status_code not in (200, *accept):
                    raise UnavailableError(f"{name} answered HTTP {reply.status_code}.")
                yield reply
        except TimeoutError, urllib3.exceptions.ReadTimeoutError:
            raise TooSlowError(f"{name} answered too slowly, or not at all.") from None
        except urllib3.exceptions.HTTPError:
            raise UnavailableError(f"{name} cut off its reply.") from None
        except requests.RequestException as error:
            raise UnavailableError(f"{name} could not be reached ({type(error).__name__}).") from None


def body(reply: requests.Response) -> Iterator[bytes]:
    """The reply in pieces of about CHUNK_BYTES. What came before a failure is handed over, for resuming."""
    started = since = time.monotonic()
    piece = bytearray()
    try:
        while arrived := reply.raw.read1(CHUNK_BYTES, decode_content=True):
            piece += arrived
            now = time.monotonic()
            if now - since > PATIENCE_SECONDS or now - started > TRANSFER_SECONDS:
                raise TimeoutError
            if len(piece) >= CHUNK_BYTES:
                yield bytes(piece)
                piece = bytearray()
                since = now
    except TimeoutError, urllib3.exceptions.HTTPError:
        yield bytes(piece)
        raise
    yield bytes(piece)


def local_copy(source: str, cache: Path, check: ReplacementCheck | None = None) -> Path:
    """The file or folder that `source` names, or an up-to-date copy of a URL."""
    if is_url(source):
        return _CachedFile(source, cache, check).refresh()
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"{source} does not exist.")
    return path


def cached_copy(url: str, cache: Path) -> Path | None:
    """The copy from the last download that succeeded, without asking the host."""
    copy = _CachedFile(url, cache)
    return copy.path if copy.is_sound() else None


class _CachedFile:
    """A copy, its unfinished successor, and beside each a note of its Last-Modified date and checksum."""

    def __init__(self, url: str, cache: Path, check: ReplacementCheck | None = None) -> None:
        self.url = url
        self.name = public_name(url)
        self.check = check
        self.folder = cache / hashlib.sha256(url.encode()).hexdigest()[:12]
        last = Path(urlsplit(self.name).path)
        self.path = self.folder / f"{file_stem(last.stem)}{last.suffix[:10]}"
        self.part = self.path.with_name(f"{self.path.name}.part")

    def is_sound(self) -> bool:
        note = self._note(self.path)
        return bool(note) and note.get("sha256") == files.checksum(self.path)

    def refresh(self) -> Path:
        """Resume for as long as that makes progress. A failure leaves the old copy as it was."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock"):
            stalled = most = 0
            while True:
                try:
                    self._transfer()
                    return self.path
                except UnavailableError as error:
                    size = self.part.stat().st_size if self.part.exists() else 0
                    stalled, most = (0, size) if size > most else (stalled + 1, most)
                    if not size or stalled == STALLED_TRIES or isinstance(error, TooSlowError):
                        raise

    def _note(self, path: Path) -> dict[str, str]:
        try:
            return json.loads(Path(f"{path}.json").read_bytes()) if path.exists() else {}
        except FileNotFoundError, ValueError:
            return {}

    def _transfer(self) -> None:
        current = self._note(self.path).get("modified") if self.is_sound() else None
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
                raise UnavailableError(f"{self.name} sent an HTML page, not data.")
            continues = reply.headers.get("Content-Range", "").startswith(f"bytes {have}-")
            if reply.status_code == 200:
                self.part.write_bytes(b"")
                files.write(Path(f"{self.part}.json"), json.dumps({"modified": modified}))
            elif not (continues and modified == started):
                Path(f"{self.part}.json").unlink(missing_ok=True)
                raise UnavailableError(f"{self.name} changed while it was being fetched.")
            self._append(reply)
        if "Content-Length" not in reply.headers and not reply.raw.chunked:
            modified = modified if self._proves_complete() else ""
        self._adopt(modified)

    def _adopt(self, modified: str) -> None:
        """The finished download takes the copy's place if it passes its checks. Otherwise it is deleted."""
        new = self.folder / "new" / self.path.name  # readers go by a file's name
        new.parent.mkdir(exist_ok=True)
        self.part.replace(new)
        try:
            checksum = files.checksum(new)
            integrity.refuse_non_data(new, self.name)
            integrity.check_complete(new, self.name)
            if self.check and checksum != self._note(self.path).get("sha256") and self.is_sound():
                self.check(new, self.path)
            new.replace(self.path)
        finally:
            new.unlink(missing_ok=True)
        files.write(Path(f"{self.path}.json"), json.dumps({"modified": modified, "sha256": checksum}))

    def _proves_complete(self) -> bool:
        """A reply of unstated length ends the same way whether it is whole or cut, so only its content tells.

        Text does not tell. It is kept without its date, so that the next request fetches it again.
        """
        try:
            return integrity.check_complete(self.part, self.name)
        except InputError:
            raise UnavailableError(f"{self.name} cut off its reply.") from None

    def _append(self, reply: requests.Response) -> None:
        size = int(reply.headers.get("Content-Length", 0))
        log.info("Fetching %s (%.0f MB)", self.name, size / 1e6)
        with self.part.open("ab") as part:
            for piece in progress(body(reply), "Downloading", -(-size // CHUNK_BYTES)):
                part.write(piece)
                if max(size, part.tell()) > MAX_BYTES:
                    raise InputError(f"{self.name} is over {MAX_BYTES >> 30} GB. Give a local copy.")
