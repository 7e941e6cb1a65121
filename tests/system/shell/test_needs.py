import pytest
from hypothesis import given
from hypothesis import strategies as st

from apx.system.shell import programs_needed


@pytest.mark.parametrize(
    ("command", "programs"),
    [
        ("gh pr list | jq length && notify; done_ &\nlast", "gh jq notify done_ last"),
        ("TZ=UTC A='b c' date 2>&1 >out", "date"),
        ("<in >out 2>/dev/null sort", "sort"),
        ("# gh is needed\ncurl -s \\\n  example # or; wget", "curl"),
        ("echo 'a; b' \"c | d ${E} f\" g\\;h", "echo"),
        ("if ping -c1 nas; then rsync a b; else ! alarm; fi", "ping rsync alarm fi"),
        ("'./my script.sh' && ./made-by-it", "./my script.sh"),
        ("$EDITOR x; ls", "ls"),
        ("cat <<EOF\nnot a command\nEOF", "cat"),
        ('echo "$(date "a; b c")"', "echo"),
        ("greet() { hello; }; greet", ""),
        ("[[ -f a && b ]]", ""),
        (". venv/bin/activate && pytest", ""),
        ("PATH=bin:$PATH tool", ""),
        ("date; command -v fancy && fancy", "date"),
        ("cd tools && ./run", ""),
        ("case $1 in a) b;; esac", ""),
    ],
)
def test_only_what_a_command_surely_starts_is_needed(command, programs):
    assert " ".join(programs_needed(command)) == programs


@given(st.text(" \n\0ab'\"\\;&|()<>$`{}#=/", max_size=30))
def test_any_text_gives_names_that_fit_on_a_line(command):
    assert all(name and name.isprintable() for name in programs_needed(command))
