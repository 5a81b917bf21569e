"""A Spark job whose tasks are in the middle of their files when the caller kills the leader.

Its second argument names a file. It makes that name with ".asked" once they are, and waits for the file.
"""

import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from pyspark import SparkContext

ROWS = 400_000


def main(table: str, go_on: str) -> None:
    def slowly(numbers: Iterable[int]) -> Iterator[str]:
        for i, number in enumerate(numbers):
            if i == ROWS // 8:
                Path(go_on + ".asked").touch()
                while not Path(go_on).exists():
                    time.sleep(0.05)
            yield str(number)

    spark = SparkContext("local[2]", "span-failover")
    spark.parallelize(range(ROWS), 4).mapPartitions(slowly).saveAsTextFile(table)
    total = spark.textFile(table).map(int).sum()
    assert total == ROWS * (ROWS - 1) // 2, total
    spark.stop()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2])
