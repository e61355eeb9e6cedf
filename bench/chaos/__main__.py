"""`python -m bench.chaos` runs a campaign, prints what happened, and exits 1 on a violation."""

import argparse
import asyncio
import contextlib
import secrets
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

import msgspec

from bench.chaos import report
from bench.chaos.campaign import Campaign, Plan
from bench.chaos.cluster import ManyMachines
from bench.chaos.evidence import Violation
from bench.chaos.machine import OneMachine

MAX_LISTED = 40
MAX_STORIES = 3


async def run(campaign: Campaign) -> list[Violation]:
    """SIGTERM, like Ctrl-C, leaves no process and no mount behind."""
    task = asyncio.ensure_future(campaign.run())
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    return await task


def main() -> bool:
    parser = argparse.ArgumentParser(prog="python -m bench.chaos")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--kills", type=int, default=300, help="at least this many")
    parser.add_argument("--messages", type=int, default=5000, help="at least this many")
    parser.add_argument("--cluster", action="store_true", help="two gateways and three hosts")
    parser.add_argument(
        "--rates", choices=("real", "lifted"), default="real", help="the platforms'"
    )
    parser.add_argument("--brief", action="store_true", help="only faults that pass in seconds")
    parser.add_argument("--sandbox", action="store_true", help="confine every session")
    options = parser.parse_args()
    plan = Plan(
        options.seed,
        options.kills,
        options.messages,
        options.rates == "real",
        options.brief,
        options.sandbox,
    )
    title = f"Seed {options.seed}, with {options.rates} rates{', brief' * options.brief}"
    title += f", sandbox: {str(options.sandbox).lower()}"
    folder, began = Path(tempfile.mkdtemp(prefix="chaos-")).resolve(), time.monotonic()
    print(f"{title}, in {folder}", flush=True)
    campaign = Campaign(folder, plan, ManyMachines if options.cluster else OneMachine)
    with (folder / "output").open("w", buffering=1) as output, contextlib.redirect_stderr(output):
        violations = asyncio.run(run(campaign))
    print("| What happened | Times |\n|---|---|")
    for name, count in sorted(campaign.figures().items()):
        print(f"| {name} | {count} |")
    for number, violation in enumerate(violations[:MAX_LISTED]):
        print(f"\nVIOLATION, {violation.rule}: {violation.session}: {violation.detail}")
        if number < MAX_STORIES:
            print(*report.story(campaign.history, violation), sep="\n")
    print(f"\n{title}: {len(violations)} violations in {time.monotonic() - began:.0f} s.")
    if violations:
        for name, history in campaign.histories().items():
            (folder / name).write_bytes(msgspec.json.encode(history))
        print(f"The history, the gateways' output and the state are kept in {folder}")
    else:
        shutil.rmtree(folder)
    return not violations


sys.exit(not main())
