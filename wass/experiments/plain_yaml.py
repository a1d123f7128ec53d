"""YAML as people type it.

PyYAML alone reads `1e-3` as text, `010` as eight and a class called `no` as False, and lets a
repeated key replace the first. Here a bare word stays text until it is known to be a value.
"""

import re
from typing import Any

import yaml

_NUMBER = re.compile(r"[-+]?(\d(_?\d)*\.?\d*|\.\d+)([eE][-+]?\d+)?")
_LEFT_TO_YAML = re.compile(r"yes|no|true|false|on|off|[-+]?(\.inf|\.nan|0x[\da-f]+)", re.I)


class Bare(str):
    """A scalar that was typed without quotes."""


class _Loader(yaml.SafeLoader):
    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        tag = super().resolve(kind, value, implicit)
        is_bare = kind is yaml.ScalarNode and implicit[0]
        return "bare" if is_bare and not tag.endswith((":null", ":merge")) else tag

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), []
        for key, _ in node.value:
            if key.value in seen:
                raise ValueError(f"line {key.start_mark.line + 1} repeats the key {key.value!r}")
            seen.append(key.value)
            key.tag = key.tag if key.tag.endswith(":merge") else self.DEFAULT_SCALAR_TAG
        return node


_Loader.add_constructor("bare", lambda _, node: Bare(node.value))


def read_yaml(content: bytes) -> Any:
    return yaml.load(content, _Loader)


def as_value(item: Any, words_stay_text: bool = False) -> Any:
    """`item` with its bare numbers and truth values converted, however deep."""
    if isinstance(item, dict):
        return {key: as_value(value, words_stay_text) for key, value in item.items()}
    if isinstance(item, list):
        return [as_value(value, words_stay_text) for value in item]
    if not isinstance(item, Bare):
        return item
    if _NUMBER.fullmatch(item) and not words_stay_text:
        return float(item) if set(item) & set(".eE") else int(item)
    is_word = words_stay_text or not _LEFT_TO_YAML.fullmatch(item)
    return str(item) if is_word else yaml.safe_load(item)
