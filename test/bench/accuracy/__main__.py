"""Measures dpt through SQL, beside its peers, with each of its parts left out, or under noise."""

import argparse
import json
import os
from functools import partial
from pathlib import Path

import psycopg

from accuracy.future.presets import compare_presets
from accuracy.future.refreshing import share_of_gain
from accuracy.future.report import PLACEMENTS, Comparison
from accuracy.future.studies import parts, under_junk
from accuracy.paper.report import against_peers
from accuracy.paper.studies import STUDIES, print_header
from accuracy.paper.tasks import load_task, validation_of
from accuracy.sequence.next_item import measure_next_item
from dataset import NAMES
from results import markdown, run_sections
from server import connect

LEAVE_ONE_OUT, NEXT_ITEM = "leave-one-out", "next-item"
OUTPUT_DIRECTORY = Path(os.environ.get("BUILD", "build"), "bench")
# The sections that compare dpt with itself, and their titles.
OWN_SECTIONS = {
    "refresh": (share_of_gain, "After a refresh"),
    "parts": (parts, "What each part adds"),
    "junk": (under_junk, "Under junk"),
    "presets": (
        partial(compare_presets, chart_path=OUTPUT_DIRECTORY / "accuracy_and_time.png"),
        "The presets",
    ),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["peers", *STUDIES])
    sections = [*PLACEMENTS, *OWN_SECTIONS, NEXT_ITEM, LEAVE_ONE_OUT]
    add = parser.add_argument
    add("--sections", nargs="+", choices=sections, default=sections, help="of the mode peers")
    add("--tasks", nargs="+", choices=NAMES, default=NAMES, help="the leave-one-out splits")
    add("--next-item-log", choices=PLACEMENTS, default="amazon_beauty")
    add("--sasrec-seconds", type=float, default=480, help="its CPU time per log; 0 skips it")
    add("--seeds", type=int, default=3, help="for each leave-one-out figure")
    add("--options", type=json.loads, default={}, help="for dpt_train, as JSON")
    add("--validation", action="store_true", help="score on events before the test")
    return parser.parse_args()


def compare(database: psycopg.Connection, arguments: argparse.Namespace) -> None:
    OUTPUT_DIRECTORY.mkdir(parents=True, exist_ok=True)
    peer_settings = (arguments.options, arguments.validation, arguments.sasrec_seconds)
    comparison = Comparison(database, *peer_settings)
    settings = (arguments.options, arguments.seeds, arguments.validation)
    sections = {name: partial(comparison.on_log, name) for name in PLACEMENTS}
    sections[LEAVE_ONE_OUT] = partial(against_peers, database, arguments.tasks, *settings)
    sections[NEXT_ITEM] = partial(
        measure_next_item, database, arguments.next_item_log, *peer_settings
    )
    titles = {NEXT_ITEM: "The next item", LEAVE_ONE_OUT: "Leave one out"}
    for name, (section, title) in OWN_SECTIONS.items():
        titles[name] = title
        sections[name] = partial(section, database, arguments.options, arguments.validation)
    results = {name: run_sections(sections, [name]) for name in arguments.sections}

    by_time = [row for name in PLACEMENTS if name in results for row in results[name][0]]
    tables = {"The next period": [*comparison.summary(), *by_time]}
    for name, title in titles.items():
        if name in results:
            tables[title] = results[name][0]
    suffix = ", on validation data" if arguments.validation else ""
    text = "".join(
        f"\n## {name}{suffix}\n\n{markdown(rows)}" for name, rows in tables.items() if rows
    )
    print(text)
    (OUTPUT_DIRECTORY / "accuracy.md").write_text(text)
    if not all(succeeded for _, succeeded in results.values()):
        raise SystemExit(1)


def main() -> None:
    arguments = parse_arguments()
    with connect() as database:
        if arguments.mode == "peers":
            compare(database, arguments)
            return
        for task in map(load_task, arguments.tasks):
            scored = validation_of(task) if arguments.validation else task
            print_header(scored)
            STUDIES[arguments.mode](database, scored, arguments.options, arguments.seeds)


if __name__ == "__main__":
    main()
