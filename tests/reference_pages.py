"""Write docs/settings.md and docs/commands.md from the code: `make reference`."""

import inspect
import json
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

import click
from pydantic import BaseModel

from dqops.cli import main
from dqops.core.paths import SHIPPED
from dqops.settings import Settings
from dqops.settings.json_schema import read_descriptions

NOTICE = "<!-- `make reference` writes this page from the code. -->"
SHARED_OPTIONS = ("as_json", "no_persist")


def write_table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def find_section(annotation):
    """The model that a key holds, if any, and the step to it: `NAME.` if it holds one under each name."""
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        return annotation, ""
    for part in get_args(annotation):
        if model := find_section(part)[0]:
            return model, "" if NoneType in get_args(annotation) else "NAME."
    return None, ""


def list_choices(annotation):
    if get_origin(annotation) is Literal:
        return [each for each in get_args(annotation) if isinstance(each, str)]
    is_wrapper = get_origin(annotation) in (Union, UnionType, Annotated)
    return [each for part in get_args(annotation) for each in list_choices(part)] if is_wrapper else []


def write_default(field):
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if value in (None, (), {}):
        return "unset"
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def list_keys(model, prefix="", *, nested=True):
    descriptions = read_descriptions(model)
    for name, field in model.model_fields.items():
        section, step = find_section(field.annotation)
        if section and nested:
            yield from list_keys(section, f"{prefix}{name}.{step}")
        elif not section and not (name == "enabled" and prefix.startswith("checks.")):
            assert name in descriptions, f"Give {model.__name__}.{name} a docstring."
            choices = ", ".join(f"`{each}`" for each in list_choices(field.annotation))
            yield [f"`{prefix}{name}`", write_default(field), descriptions[name] + (choices and f" One of {choices}.")]


def write_settings():
    header, descriptions = ["Key", "Default", "Meaning"], read_descriptions(Settings)
    parts = [
        f"# Settings\n\n{NOTICE}",
        "The keys of [`dqops.yaml`](configuration.md#dqopsyaml). A dot stands for nesting.",
    ]
    parts.append(write_table(header, list_keys(Settings, nested=False)))
    for name, field in Settings.model_fields.items():
        section, step = find_section(field.annotation)
        if section:
            parts += [f"## {name}", descriptions[name]]
            if name == "checks":
                parts.append(", ".join(f"`{check}`" for check in section.model_fields) + ".")
            parts.append(write_table(header, list_keys(section, f"{name}.{step}")))
    return "\n\n".join(parts) + "\n"


def write_option(option, context):
    names, text = option.get_help_record(context)
    return f"- `{names.replace('INTEGER RANGE', 'INTEGER')}`" + (text and f": {' '.join(text.split())}")


def describe_command(command, context, listed):
    """Yield a paragraph for the command if it runs by itself, and for each of its subcommands.

    `listed` has each list of options so far, with the first command that took it.
    """
    is_group = isinstance(command, click.Group)
    if not is_group or command.invoke_without_command:
        arguments = [word for each in command.params for word in each.get_usage_pieces(context)]
        options = [each for each in command.params if isinstance(each, click.Option) and not each.hidden]
        text = " ".join((command.help or "").replace("\b", "").split())
        yield f"`{' '.join([context.command_path, *arguments])}`: {text}"
        lines = tuple(write_option(each, context) for each in options if each.name not in SHARED_OPTIONS)
        first = listed.setdefault(lines, context.command_path)
        is_repeat = len(lines) > 1 and first != context.command_path
        yield f"It takes the options of `{first}`." if is_repeat else "\n".join(lines)
    for name in command.list_commands(context) if is_group else ():
        child = command.get_command(context, name)
        yield from describe_command(child, click.Context(child, context, name), listed)


def write_commands():
    root = click.Context(main, info_name="dqops")
    parts = [
        f"# Commands\n\n{NOTICE}",
        "Every command takes `--json` and `--no-persist`, and has the same\n"
        "[exit codes](configuration.md#the-command-line). These options go before its name:",
        "\n".join(write_option(option, root) for option in main.params),
    ]
    listed = {}
    for name in main.list_commands(root):
        command = main.get_command(root, name)
        parts += [f"## {name}", *describe_command(command, click.Context(command, root, name), listed)]
    return "\n\n".join(filter(None, parts)) + "\n"


PAGES = {SHIPPED / "docs" / "settings.md": write_settings, SHIPPED / "docs" / "commands.md": write_commands}

if __name__ == "__main__":
    for path, write in PAGES.items():
        path.write_text(write(), encoding="utf-8")
