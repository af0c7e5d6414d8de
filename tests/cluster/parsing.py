"""The real command line, as far as parsing: nothing is run."""

import typer

from groundray.cli.main import app


def root_context():
    return typer.Context(typer.main.get_command(app), info_name="groundray")


def parse(words):
    """The parameters that the words after `groundray` give their command."""
    context, command = root_context(), None
    while command is None or hasattr(command, "commands"):
        name, *words = words
        command = (command or context.command).commands[name]
    return command.make_context(name, words, context).params
