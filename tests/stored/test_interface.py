"""What the latest release documented must keep working. Anything may be added after it."""

import json
from pathlib import Path

import pytest

from tests.stored import interface

ANY_NUMBER = -1  # of paths in an argument
RELEASE = json.loads(Path(__file__).with_name("interface.json").read_bytes())


def promised(section):
    return [pytest.param(name, value, id=name) for name, value in RELEASE[section].items()]


@pytest.mark.parametrize(("name", "released"), promised("signatures"))
def test_a_released_call_still_fits_the_signature(name, released):
    today = interface.signature(name)
    defaults = {parameter: default for parameter, _, default in today}
    before, now = ([p for p, kind, _ in s if "POSITIONAL" in kind] for s in (released, today))
    assert now[: len(before)] == before
    for parameter, _, default in released:
        assert parameter in defaults
        assert default in ("required", defaults[parameter]), parameter
    required = {p for p, kind, default in today if default == "required" and "VAR" not in kind}
    assert required <= {parameter for parameter, *_ in released}


@pytest.mark.parametrize(("name", "released"), promised("attributes"))
def test_results_keep_their_attributes(name, released):
    result = interface.find(name)
    assert set(released) <= {*dir(result), *getattr(result, "__dataclass_fields__", ())}


@pytest.mark.parametrize(("name", "released"), promised("commands"))
def test_commands_keep_their_arguments_flags_and_defaults(name, released):
    today = interface.flags()[name]
    assert today["arguments"] == released["arguments"] or ANY_NUMBER in today["arguments"]
    for flag, default in released["flags"].items():
        # None leaves it to the command, as when `fit` chooses its recipe by what it is given.
        assert today["flags"][flag] in (default, "None"), flag


def test_commands_keep_their_json_keys_and_csv_columns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    interface.write_inputs()
    for line in interface.COMMANDS:
        today = interface.output_of(line)
        assert today, f"wass {line} failed"
        released = RELEASE["outputs"][line]
        assert [name for name in today if name in released] == released, line


def test_every_name_that_a_released_guide_imports_is_still_there():
    missing = []
    for name in RELEASE["imports"]:
        try:
            interface.find(name)
        except ImportError:
            missing.append(name)
    assert not missing
