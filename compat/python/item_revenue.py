"""Item revenue on Spark, by RDD and by DataFrame. Argument: the orders' CSV file."""

import sys
from collections.abc import Iterable

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F


def read_orders(spark: SparkSession, path: str) -> DataFrame:
    return spark.read.csv(path, schema="order_id long, item string, amount long", header=True)


def show(label: str, revenues: Iterable[tuple[str, int]]) -> None:
    print(label, *(f"{item}={revenue}" for item, revenue in sorted(revenues)), flush=True)


def by_rdd(spark: SparkSession, path: str) -> list[tuple[str, int]]:
    rows = spark.sparkContext.textFile(path).map(lambda line: line.split(","))
    amounts = rows.filter(lambda row: row[0] != "order_id").map(lambda row: (row[1], int(row[2])))
    return amounts.reduceByKey(lambda a, b: a + b).collect()


def by_dataframe(orders: DataFrame) -> list[tuple[str, int]]:
    return [(row[0], row[1]) for row in orders.groupBy("item").agg(F.sum("amount")).collect()]


def main(path: str) -> None:
    spark = SparkSession.builder.appName("item revenue").getOrCreate()
    show("rdd", by_rdd(spark, path))
    show("dataframe", by_dataframe(read_orders(spark, path)))
    spark.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
