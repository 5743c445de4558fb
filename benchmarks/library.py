"""The speed of `camelcards.score` against plain Python, and against a peer if one is named."""

import shlex
import subprocess
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import camelcards
from benchmarks import inputs, plain
from benchmarks.common import compare, report, seconds

_ROUNDS = 7


def measure(peer: str | None = None) -> None:
    """Score inputs in memory, with no service."""
    _compare_speed("1,000 hands", inputs.realistic(200), peer, target=1)
    _compare_speed("1,000,000 hands", [inputs.large(1_000_000)], peer, target=2)


def _compare_speed(size: str, texts: list[str], peer: str | None, target: float) -> None:
    contents = [text.encode() for text in texts]
    for text, scores in zip(texts, map(camelcards.score, contents), strict=True):
        assert (scores.part1, scores.part2) == inputs.answers(text)
    our_times, peer_times = [], []
    for _ in range(_ROUNDS):
        our_times += [seconds(camelcards.score, content) for content in contents * 2]
        peer_times += _peer_times(peer, texts) if peer else []
    ours, python = median(our_times), median(seconds(plain.score, text) for text in texts)
    report(f"{size}: camelcards.score", f"{ours * 1000:.3f} ms")
    report(f"{size}: plain Python", f"{python * 1000:.1f} ms, {python / ours:.0f} times as long")
    if peer:
        report(f"{size}: the peer", f"{median(peer_times) * 1000:.3f} ms")
        compare("the peer's time over ours", median(peer_times) / ours, at_least=target)


def _peer_times(command: str, texts: list[str]) -> list[float]:
    with TemporaryDirectory() as folder:
        files = [Path(folder, f"{number}.txt") for number in range(len(texts))]
        for file, text in zip(files, texts, strict=True):
            file.write_text(text)
        output = subprocess.check_output([*shlex.split(command), *files * 2], text=True)
    rows = [line.split() for line in output.splitlines()]
    assert [(int(row[0]), int(row[1])) for row in rows] == [*map(inputs.answers, texts * 2)]
    return [float(row[2]) for row in rows]
