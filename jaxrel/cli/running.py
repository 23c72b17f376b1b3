"""What happens around every command: its options are gathered and its files checked."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import partial, update_wrapper
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Literal, get_args, get_origin

import typer

from jaxrel._atomic_write import check_output
from jaxrel.cli import notes


def as_command(function: Callable[..., None]) -> Callable[..., None]:
    """`function` as typer can call it. A parameter whose type is a dataclass stands for an option for each field."""
    parameters = signature(function).parameters
    groups = {name: parameters[name].annotation for name in parameters if is_dataclass(parameters[name].annotation)}
    options = [option for owner in (function, *groups.values()) for option in _options_of(owner)]
    written = [option.name for option in options if get_args(option.annotation)[1].writable]

    def command(context: typer.Context, **values: object) -> None:
        notes.current.get().flags = {option.name or "": option.opts[0] for option in context.command.params}
        _check_files(values, written)
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        function(**values)

    vars(command)["__signature__"] = Signature([signature(command).parameters["context"], *options])
    return update_wrapper(command, function, assigned=("__name__", "__doc__"))


def _options_of(owner: Callable[..., object]) -> Iterator[Parameter]:
    """Its parameters other than groups. Typer 0.18 takes neither a union nor a `Literal`, so those get a parser."""
    for parameter in signature(owner).parameters.values():
        if is_dataclass(parameter.annotation):
            continue
        kind, option = get_args(parameter.annotation)
        kinds = [kind, *get_args(kind)]
        if words := [word for each in kinds if get_origin(each) is Literal for word in get_args(each)]:
            takes_numbers = float in kinds or int in kinds
            option.parser = _number_or_word if takes_numbers else update_wrapper(partial(_one_of, words), _one_of)
            option.metavar = "|".join(["NUMBER", *words] if takes_numbers else words)
            kind = str
        yield parameter.replace(kind=Parameter.KEYWORD_ONLY, annotation=Annotated[kind, option])


def _number_or_word(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text  # the library refuses a word that it does not know


def _one_of(words: list[str], text: str) -> str:
    if text not in words:
        raise typer.BadParameter(f"{text!r} is not one of {', '.join(words)}")
    return text


def _check_files(values: Mapping[str, object], written: list[str]) -> None:
    """Before any work is done, refuse a `written` option's file if it cannot be saved or is named twice."""
    taken: list[Path] = []
    for name in sorted(values, key=written.__contains__):
        value = values[name]
        if name in written and isinstance(value, Path):
            check_output(value, *taken)
        taken += [path for path in (value if isinstance(value, list) else [value]) if isinstance(path, Path)]
