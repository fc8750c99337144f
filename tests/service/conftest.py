import pytest

PEOPLE = """
    [schedule]
    retrain = false
    [operator]
    email = "ops@example.org"
    [[recipients]]
    email = "reader@example.org"
"""


@pytest.fixture
def service(providers, mail, configure, today):
    """A home on 12 July 2021, whose providers have January to June, with a reader and an operator."""
    configure(providers.settings, mail.settings, PEOPLE)
    today("2021-07-12")
