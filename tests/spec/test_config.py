import pytest

from apx.errors import InvalidFileError
from apx.spec.config import parse_config


def config(text):
    return parse_config(text.encode(), "config.yaml")


def test_an_empty_config_has_the_default_budget():
    budget = config("# nothing yet\n").budget
    assert (budget.daily_cap, budget.spacing, str(budget.quiet_hours)) == (6, 1800, "22:00-07:30")


def test_off_lifts_each_limit_or_all_of_them():
    lifted = config("daily_tokens: off\nbudget: {daily_cap: off, spacing: Off, quiet_hours: no}")
    assert lifted.daily_tokens is None
    assert lifted.budget == config("budget: off").budget
    assert lifted.budget.model_dump() == {"daily_cap": None, "spacing": None, "quiet_hours": "None"}


def test_values_are_read_as_people_type_them():
    typed = config("timezone: europe/madrid\ndaily_tokens: 1,500,000\nbudget:\n  quiet_hours: 10pm – 7:30\n")
    assert (typed.timezone, typed.daily_tokens, str(typed.budget.quiet_hours)) == (
        "Europe/Madrid",
        1_500_000,
        "22:00-07:30",
    )


def test_the_only_channel_is_the_default_and_two_need_a_choice():
    one = "channels:\n  phone: {Type: Telegram, token: t, chat_id: -100}\n"
    assert config(one).default_channel == "phone"
    with pytest.raises(InvalidFileError, match=r"config\.yaml:1: .*add `notify: phone`"):
        config(one + "  mail: {type: apprise, url: u}\n")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("machine: a\nnotify: fone", ":2: There is no channel named `fone`"),
        ("models:\n  default:\n    name: m\n    fallback: x", ":4: There is no model named `x`"),
        ("channels:\n  p:\n    type: telegram\n    tokn: t", ":4: `tokn` is not a key here. Did you mean `token`"),
        ("channels:\n  p: {type: sms}", ":2: `sms` is not a type"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, expected):
    with pytest.raises(InvalidFileError, match=expected):
        config(text)


def test_a_key_written_in_the_file_is_a_credential_to_mask():
    assert config("models: {default: {name: m, api_key: sk-written-out}}").credentials() == ["sk-written-out"]
