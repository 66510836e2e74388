"""YAML 1.2, in which `010` is ten, `1e-4` is a number and `8:12` is text."""

from io import StringIO
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from pingfield.errors import InputError

MAX_VALUES = 10**6


class _Constructor(SafeConstructor):
    def construct_document(self, node: Node) -> Any:
        _count_values(node, {})
        return super().construct_document(node)


# YAML 1.2 has no dates, though the library keeps them.
_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def parse_yaml(text: str, source: str) -> dict[str, Any]:
    """The mapping in `text`, which came from the file `source`."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    try:
        content = yaml.load(text.replace("\xa0", " "))  # Text pasted from a page has such spaces.
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{source}, line {line}: {error.problem}") from None
    except RecursionError:
        raise InputError(f"{source}: nested too deeply") from None
    except (YAMLError, ValueError, LookupError, AssertionError):  # The last three: bad tags.
        raise InputError(f"{source}: not YAML 1.2 in UTF-8") from None
    if not isinstance(content, dict | None):
        raise InputError(f"{source}: expected lines of the form 'key: value'")
    return content or {}


def format_yaml(content: dict[str, Any]) -> str:
    """Plain values as YAML, in their own order, with each list of numbers in brackets."""
    yaml = YAML(typ="safe", pure=True)
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.allow_unicode, yaml.width = False, 100
    yaml.dump(content, text := StringIO())
    return text.getvalue()


def _count_values(node: Node, counts: dict[int, int]) -> int:
    """The values in `node` once aliases are expanded. In `counts`, 0 marks an unfinished one."""
    if isinstance(node, ScalarNode):
        return 1
    if id(node) not in counts:
        counts[id(node)] = 0
        parts = _values_of(node) if isinstance(node, MappingNode) else node.value
        counts[id(node)] = 1 + sum(_count_values(part, counts) for part in parts)
    if not counts[id(node)]:
        raise _fault(node, f"the alias *{node.anchor} is used inside its own definition")
    if counts[id(node)] > MAX_VALUES:
        raise _fault(node, f"its aliases expand to more than {MAX_VALUES:,} values")
    return counts[id(node)]


def _values_of(mapping: MappingNode) -> list[Node]:
    """The library would let a key be given twice in a mapping that merges another with `<<`."""
    values = {}
    for key, value in mapping.value:
        if not isinstance(key, ScalarNode):
            raise _fault(key, "a key must be a name, not a list or a mapping")
        if key.value in values:
            raise _fault(key, f"{key.value!r} is given twice")
        values[key.value] = value
    return list(values.values())


def _fault(node: Node, problem: str) -> MarkedYAMLError:
    return MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
