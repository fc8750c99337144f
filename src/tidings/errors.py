"""The one family of errors. Each message says what happened and what to do."""

import importlib.util


class TidingsError(Exception):
    """A failure that a person can act on; the command line prints it without a traceback.

    The first argument is the cause. A second is advice about commands or files, which web pages leave out.
    """

    def __str__(self) -> str:
        return " ".join(self.args)

    @property
    def cause(self) -> str:
        return str(self.args[0])


class InputError(TidingsError):
    """A file, setting or argument cannot be used as it is."""


class NotFoundError(InputError):
    """The site, month or model that was asked for is not stored."""


class NotPublishedError(TidingsError):
    """The source works, and does not have the month."""


class UnavailableError(TidingsError):
    """A provider or server did not answer usefully. Trying again later may help."""


class UnconfirmedError(TidingsError):
    """A message went out and was not confirmed. It may have arrived, so it is not sent again."""


class ModelError(TidingsError):
    """A model is missing or damaged, or cannot be trained."""


class MissingExtraError(TidingsError):
    """The work needs an optional part of the installation."""


_EXTRAS = {
    "train": ("torch",),
    "dask": ("distributed",),
    "postgres": ("psycopg",),
    "regions": ("pyogrio",),
    "pdf": ("weasyprint",),
}


def has_extra(extra: str) -> bool:
    return all(importlib.util.find_spec(module) for module in _EXTRAS[extra])


def require_extra(extra: str, work: str) -> None:
    if not has_extra(extra):
        raise MissingExtraError(
            f"{work} needs the '{extra}' extra. In a clone of Tidings, run: pip install '.[{extra}]'"
        )
