import pytest

from tidings.geography.places import Place
from tidings.settings import read_settings

SITE = '[[sites]]\nname = "Oslo"\nlat = 59.9\nlon = 10.7\n'


def test_a_file_as_people_type_it(tmp_path):
    typed = 'Units = "°f"\r\n\r\n[[Sites]]\r\nName = " Oslo "\r\nLAT = "59,9 N"\r\nlon = "10.7"\r\n'
    (tmp_path / "tidings.toml").write_text(typed, encoding="utf-8-sig")
    settings = read_settings(tmp_path / "tidings.toml")
    assert (settings.units, settings.places) == ("F", [Place("Oslo", (59.9, 10.7))])


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ('unit = "F"', "Did you mean 'units'?"),
        (SITE.replace("lon", "longitude"), "Did you mean 'lon'?"),
        (SITE.replace("sites", "site"), "Did you mean 'sites'?"),
        (SITE + 'units = "F"', "Move it to the top"),
        (SITE.replace("59.9", "159.9"), "off the globe"),
        (SITE.replace("59.9", "59,9"), "line 3"),
        (SITE.replace("lon = 10.7", ""), "both lat and lon"),
        (SITE + SITE.replace("Oslo", "OSLO"), "listed twice"),
        (SITE + "normals = [1, 2]", "sites no. 1 normals"),
        ("units = “F”", "straight quotes"),
        ('units = "K"', "'C' or 'F'"),
        ('[[recipients]]\nemail = "a@example.org"', "[mail]"),
        ('[[recipients]]\nemail = "a@example.org, b@example.org"', "not one email address"),
        ('[[recipients]]\nemail = "a@example.org\\nBcc: b@example.org"', "not one email address"),
        (SITE + '[[recipients]]\nurl_env = "CHAT"\nsites = "Olso"', "not among the [[sites]]"),
        ('[mail]\nhost = "mail.example.org"\nsender = "a@example.org"\nsecurity = "none"', "on this machine"),
    ],
)
def test_faults_name_their_cause(tidings, configure, typed, message):
    configure(typed)
    assert message in tidings("forecasts", fails=True).err


@pytest.mark.parametrize(
    "typed", ['[mail]\npassword = "hunter2"', '[[recipients]]\nurl_env = "json://hunter2@x"']
)
def test_a_secret_in_the_file_is_refused_and_not_repeated(tidings, configure, typed):
    configure(typed)
    error = tidings("status", fails=True).err
    assert "environment variable" in error
    assert "hunter2" not in error
