"""Item revenue under harder conditions. Arguments: CASE, the orders' CSV file, and a folder for signs to and from the test."""

import os
import sys
import time
from collections.abc import Iterable
from pathlib import Path

from pyspark.sql import SparkSession

from item_revenue import by_dataframe, by_rdd, read_orders, show


def wait_for(sign: Path) -> None:
    while not sign.exists():
        time.sleep(0.05)


def five_passes(spark: SparkSession, path: str, _: Path) -> None:
    orders = read_orders(spark, path).persist()
    for least in (0, 18, 20, 25, 30):
        show(f"from-{least}", by_dataframe(orders.where(orders.amount >= least)))


def idle_between(spark: SparkSession, path: str, signs: Path) -> None:
    show("before", by_rdd(spark, path))
    (signs / "idle").touch()
    wait_for(signs / "go")
    show("after", by_rdd(spark, path))


def stall_after_shuffle(spark: SparkSession, path: str, signs: Path) -> None:
    def stall(rows: Iterable[tuple[str, int]]) -> Iterable[tuple[str, int]]:
        (signs / os.environ["CONTAINER_ID"]).touch()
        wait_for(signs / "go")
        return rows

    lines = spark.sparkContext.textFile(path, 6).map(lambda line: line.split(","))
    amounts = lines.filter(lambda row: row[0] != "order_id").map(lambda row: (row[1], int(row[2])))
    show("rdd", amounts.reduceByKey(lambda a, b: a + b, 7).mapPartitions(stall).collect())
    show("dataframe", by_dataframe(read_orders(spark, path)))


def main(case: str, path: str, signs: str) -> None:
    spark = SparkSession.builder.appName(case).getOrCreate()
    {"persist": five_passes, "idle": idle_between, "stall": stall_after_shuffle}[case](spark, path, Path(signs))
    spark.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
