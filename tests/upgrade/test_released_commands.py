from pathlib import Path

import typer

from apx import cli

RELEASED_COMMANDS = Path(__file__).with_name("released_commands.txt")


def test_every_command_and_flag_of_the_release_is_still_there():
    for line in RELEASED_COMMANDS.read_text().splitlines():
        words = line.split()[1:]
        flags = {word for word in words if word.startswith("-")}
        command = typer.main.get_command(cli.app)
        for name in words[: len(words) - len(flags)]:
            command = command.commands[name]

        assert flags <= {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)}, line
