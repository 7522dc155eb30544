"""Generated shops, from generate_shop.c."""

import subprocess
from pathlib import Path
from typing import NamedTuple, Self

from trainer import program


class Shop(NamedTuple):
    users: int
    items: int
    events: int

    def __str__(self) -> str:
        return f"generated, {self.events:,} events, {self.users:,} users, {self.items:,} items"

    def scaled(self, factor: float) -> Self:
        return type(self)(*(round(count * factor) for count in self))

    def command(self, form: str) -> list[str]:
        return [str(program("generate_shop")), form, *map(str, self)]

    def write_events(self, directory: Path) -> None:
        with (directory / "events").open("wb") as file:
            subprocess.run(self.command("events"), stdout=file, check=True)
