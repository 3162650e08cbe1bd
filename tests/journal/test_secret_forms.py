import tomllib
from pathlib import Path

import pytest
from journal.test_redaction import clean, masked, noise, redact

FORMS = tomllib.loads(Path(__file__).with_name("secret_forms.toml").read_text(encoding="utf-8"))


@pytest.mark.parametrize("form", FORMS["secret"])
def test_an_everyday_form_is_redacted(form):
    for seed, password in enumerate(
        ["Hn4rT8" + "bq2WzK", "Autumn" + "2031!", "k9#Lm" + "2vQ!x7p", "Blu3" + "Heron-Lake"]
    ):
        values = {"<pw>": password, "<key>": noise(40, seed), "<hex>": noise(32, seed, "0123456789abcdef")}
        text = form
        for name, value in values.items():
            text = text.replace(name, value)
        assert not [value for value in values.values() if value[:6] in clean(text) or value[-6:] in clean(text)]


@pytest.mark.parametrize(
    ("form", "value"),
    [
        ("temporary password for root: {}", "q;Zt4w>" + "Mk8r"),
        ("mail_password: {}", "qwrt zxvb " + "plmk hgfd"),
        ("pw: {}", "letme" + "in"),
        ('{{"user": "ana", "pass": "{}"}}', "ban" + "anas"),
        ("rootpw {}", "secret" + "sauce"),
        ("the passphrase is {}", "purple monkey " + "dishwasher"),
        ("use {} for the password", "marzi" + "pan7"),
        ("auth --key {} --quiet", "Xk4mP9qLw2" + "ZtHb7Nc3Q=="),
        ("my card's pin for shops is {}", "4821"),
    ],
)
def test_a_secret_with_an_unusual_shape_goes_whole(form, value):
    assert masked(clean(form.format(value))) == form.format("#")


@pytest.mark.parametrize("text", FORMS["ordinary"])
def test_a_lookalike_is_left_alone(text):
    assert clean(text) == text


@pytest.mark.parametrize(
    "number", ["4242 " * 3 + "4242", "5555-5555-" + "5555-4444", "3782 822463" + " 10005", "42" * 8]
)
def test_a_card_number_goes_only_if_its_check_digit_is_right(number):
    assert masked(clean(f"my card is {number}, cvc 987")) == "my card is #, cvc #"
    assert clean(wrong := f"my card is {number[:-1]}9") == wrong


def test_a_command_given_as_words_and_a_named_value_are_read_as_a_whole():
    args = {"argv": ["mysql", "-u", "root", "-psword" + "fish"], "env": [{"name": "DB_PASSWORD", "value": "plain"}]}
    expected = {"argv": ["mysql", "-u", "root", "-p#"], "env": [{"name": "DB_PASSWORD", "value": "#"}]}
    assert masked(str(redact({"args": args})["args"])) == str(expected)


@pytest.mark.parametrize("is_result_late", [False, True])
def test_a_command_says_that_its_output_is_a_secret(journal, is_result_late):
    for number, (command, expected) in enumerate([("gh auth token", "#"), ("cat build_id", noise(24))]):
        call = {"id": str(number), "session": str(number), "tool": "bash", "args": {"command": command}}
        result = {"id": str(number), "observation": noise(24)}
        journal.append([call, result] if is_result_late else [call | result])
        assert masked(journal.steps(ids=[str(number)])[0]["observation"]) == expected


def test_a_secret_is_found_among_hundreds_of_lookalikes():
    ids = "".join(f"é {noise(24, seed, '0123456789abcdef')}\\n" for seed in range(300))
    text = ids + "\n\nlog in as admin / {}\n\n" + ids
    assert masked(clean(text.format("Gr4nite" + "Owl"))) == text.format("#")
