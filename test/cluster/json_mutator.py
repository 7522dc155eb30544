"""Random JSON texts that are mutations of valid arguments."""

import json
import random
from collections.abc import Iterator
from typing import Any


class Literal(str):
    """JSON text that is written verbatim, such as a number that no float holds."""


NUMBERS = """0 -0 1 -1 2 3 7 0.5 1.0 -0.5 1e-6 1e-7 1e6 1000001 10 -10 10.5 64 65 256 257 1000 1001
    32767 32768 2147483647 2147483648 -2147483649 4294967296 9007199254740993 9223372036854775807
    9223372036854775808 -9223372036854775809 1e19 3.4e38 3.5e38 1e-46 1e308 1e309 -1e309 1e-400
    1e5000 1e131000 1e-16000 1704067200 1704067200000 0.99999999999999999999"""
STRINGS = [
    *("*", "0", "1", "-1", "01", "+1", "1.5", "1e3", "0x10", "1_000", "NaN", "Infinity"),
    *("-infinity", "null", "true", "now", "epoch"),
    *("", " ", " 1 ", "'", '"', "\\", "%s%n", "$1", "{a,b}", "a|b", "'); SELECT 1; --", "\x01\n"),
    *("é", "e\u0301", "İ", "😀", "\u202e", "x" * 63, "x" * 64, "9" * 501, "é" * 1025, "x" * 70000),
    *("2024-01-14", "2024-01-14 09:00+99", "4713-01-01 BC", "294276-12-31", "5874897-12-31"),
    *("180 days", "-1 day", "178000000 years", "00000000-0000-0000-0000-000000000000"),
]
CONSTANTS = [None, True, False, [], {}, [None], [[]], {"": None}]
MAX_TEXT_BYTES = 2 << 20  # twice the limit of an argument


def format_json(value: Any) -> str:  # noqa: ANN401
    if isinstance(value, Literal):
        return value
    if isinstance(value, list):
        return f"[{','.join(map(format_json, value))}]"
    if isinstance(value, dict):
        return f"{{{','.join(f'{json.dumps(k)}:{format_json(v)}' for k, v in value.items())}}}"
    return json.dumps(value)


def iterate_nodes(value: Any) -> Iterator[Any]:  # noqa: ANN401
    """Yields `value`, and all keys and values below it."""
    yield value
    if isinstance(value, dict):
        yield from value
    if isinstance(value, list | dict):
        for child in value.values() if isinstance(value, dict) else value:
            yield from iterate_nodes(child)


class JsonMutator:
    def __init__(self, generator: random.Random, samples: list[Any]) -> None:
        """Mutations also splice in parts of `samples`, the valid values of one argument."""
        self.generator, self.samples = generator, samples
        self.nodes = [node for sample in samples for node in iterate_nodes(sample)]
        self.words = [node for node in self.nodes if isinstance(node, str)]
        self.numbers = [Literal(number) for number in NUMBERS.split()]

    def draw_value(self) -> Any:  # noqa: ANN401
        choose = self.generator.choice
        return choose(choose([self.numbers, self.numbers, STRINGS, CONSTANTS, self.nodes]))

    def draw_key(self) -> str:
        choose = self.generator.choice
        return str(choose(choose([self.words, self.words, self.numbers[:30], STRINGS])))

    def replace_node(self, value: Any) -> Any:  # noqa: ANN401
        text, kind = format_json(value), self.generator.randrange(24)
        count = min(self.generator.choice([2, 17, 65, 1001, 5000]), MAX_TEXT_BYTES // len(text))
        match kind:
            case 0:
                return Literal(f"[{','.join([text] * count)}]")
            case 1:
                return Literal("[" * count + text + "]" * count)
            case 2:
                return Literal("{" + ",".join(f'"{n + 1}":{text}' for n in range(count)) + "}")
            case 3:
                return [value, self.draw_value()]
            case 4:
                return {self.draw_key(): value}
            case 5:
                return text
        return self.draw_value()

    def mutate(self, value: Any) -> Any:  # noqa: ANN401
        """Returns a copy of `value` with one node replaced, added, renamed or removed."""
        if not isinstance(value, list | dict) or not value or self.generator.random() < 0.08:
            return self.replace_node(value)
        result = value.copy()
        is_object = isinstance(result, dict)
        key = self.generator.choice(list(result) if is_object else range(len(result)))
        match self.generator.randrange(10):
            case 0:
                del result[key]
            case 1 if is_object:
                result[self.draw_key()] = result.pop(key)
            case 2 if is_object:
                result[self.draw_key()] = self.draw_value()
            case 1 | 2:
                result.append(self.draw_value())
            case _:
                result[key] = self.mutate(result[key])
        return result

    def draw_text(self, mutation_count: int) -> str:
        value = self.generator.choice(self.samples)
        for _ in range(mutation_count):
            value = self.mutate(value)
        return format_json(value)
