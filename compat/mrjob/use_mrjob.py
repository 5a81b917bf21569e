"""Lists words by how often they occur, in two steps, with a combiner and a counter."""

from collections.abc import Iterator

from mrjob.job import MRJob
from mrjob.step import MRStep


class Ranking(MRJob):  # type: ignore[misc]
    SORT_VALUES = True

    def steps(self) -> list[MRStep]:
        return [
            MRStep(mapper=self.split, combiner=self.add, reducer=self.gather),
            MRStep(reducer=self.rank),
        ]

    def split(self, _: None, line: str) -> Iterator[tuple[str, int]]:
        for word in line.split():
            self.increment_counter("words", "seen")
            yield word, 1

    def add(self, word: str, counts: Iterator[int]) -> Iterator[tuple[str, int]]:
        yield word, sum(counts)

    def gather(self, word: str, counts: Iterator[int]) -> Iterator[tuple[None, tuple[int, str]]]:
        yield None, (999 - sum(counts), word)

    def rank(self, _: None, entries: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
        for place, word in entries:
            yield 999 - place, word


if __name__ == "__main__":
    Ranking.run()
