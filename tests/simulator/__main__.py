"""`make simulate`: play many histories, or one with its whole trace."""

import argparse
import logging
import multiprocessing
import time
from collections import defaultdict

from kubeadmiral_py.engine import Rule
from tests.simulator.histories import History, failed_check, play, shrink
from tests.simulator.safeguards import SAFEGUARDS
from tests.simulator.teams import histories as teams


def _numbers(text):
    return () if text == "none" else tuple(map(int, text.split(",")))


def _arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.simulator", description=__doc__)
    parser.add_argument("--count", type=int, default=10_000, help="how many histories to play")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--workers", type=int, default=2, help="how many processes play them")
    parser.add_argument("--shown", type=int, default=1, help="how many failures of each check to print")
    parser.add_argument("--seed", type=int, help="play only this history, and print its trace")
    parser.add_argument("--events", type=_numbers, help="with --seed: the events to keep, such as 0,3")
    disabled = [*(rule.name for rule in Rule), *SAFEGUARDS]
    parser.add_argument("--without", default="", choices=disabled, help="disable this rule of the guard, or safeguard")
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument(
        "--teams", action="store_true", help="play teams that share GPUs, in place of the guard's histories"
    )
    for kind, what in (("followers", "applications whose claims follow them"), ("bridge", "the real Argo CD bridge")):
        kinds.add_argument(f"--{kind}", dest="kind", action="store_const", const=kind, default="", help=f"play {what}")
    return parser.parse_args()


def _failed_team_check(seed):
    violation = teams.play(seed)[2]
    return seed, violation and str(violation)


def _play_teams(given):
    if given.seed is not None:
        fleet, _, violation = teams.play(given.seed)
        print(teams.text(given.seed, fleet, violation))
        return bool(violation)
    with multiprocessing.Pool(given.workers) as pool:
        outcomes = pool.imap(_failed_team_check, range(given.first, given.first + given.count))
        failed = [f"seed {seed}: {violation}" for seed, violation in outcomes if violation]
    print(*failed, f"{len(failed):,} of {given.count:,} histories failed", sep="\n")
    return bool(failed)


def main():
    given = _arguments()
    if given.teams:
        return _play_teams(given)
    if given.seed is not None:
        outcome = play(History(given.seed, given.events, given.without, given.kind))
        print(outcome.text(in_full=True))
        return bool(outcome.violation)
    logging.disable()  # a crash is reported as a failure, and --seed shows its traceback
    started, failures = time.monotonic(), defaultdict(list)
    histories = [
        History(seed, None, given.without, given.kind) for seed in range(given.first, given.first + given.count)
    ]
    with multiprocessing.Pool(given.workers) as pool:
        for history, check in pool.imap(failed_check, histories, chunksize=25):
            if check:
                failures[check].append(history)
    seconds = time.monotonic() - started
    for failed in failures.values():
        for history in failed[: given.shown]:
            print(shrink(play(history)).text(), end="\n\n")
    for check, failed in failures.items():
        print(f"{check}: {len(failed)}, such as the seeds {' '.join(str(each.seed) for each in failed[:20])}")
    print(f"{sum(map(len, failures.values())):,} of {given.count:,} histories failed, in {seconds:.0f} s")
    return bool(failures)


if __name__ == "__main__":
    raise SystemExit(main())
