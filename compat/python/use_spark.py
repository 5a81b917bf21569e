"""Writes and overwrites partitioned Parquet with PySpark. Argument: FOLDER."""

import sys
from collections.abc import Mapping

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from sample import expect

ROWS = 30_000


def overwrite_partitions(spark: SparkSession, table: str) -> None:
    def write(amounts: Mapping[str, int], overwrite: str) -> None:
        city = F.array(*map(F.lit, amounts))[F.col("id") % len(amounts)]
        amount = F.array(*map(F.lit, amounts.values()))[F.col("id") % len(amounts)]
        rows = spark.range(0, ROWS * len(amounts), 1, 2).select("id", city.alias("city"), amount.alias("amount"))
        rows.write.option("partitionOverwriteMode", overwrite).parquet(table, mode="overwrite", partitionBy="city")

    def check(what: str, amounts: Mapping[str, int]) -> None:
        sums = spark.read.parquet(table).groupBy("city").sum("amount").collect()
        expect(f"{table} {what}", {city: total for city, total in sums}, {city: ROWS * amount for city, amount in amounts.items()})

    write({"São Paulo": 1, "a+b/100%": 2, "東京": 3}, "static")
    check("as first written", {"São Paulo": 1, "a+b/100%": 2, "東京": 3})
    write({"a+b/100%": 4, "Oslo": 5}, "dynamic")
    check("with one partition replaced and one added", {"São Paulo": 1, "a+b/100%": 4, "東京": 3, "Oslo": 5})
    write({"Lima": 6}, "static")
    check("replaced whole", {"Lima": 6})


def main(table: str) -> None:
    spark = (
        SparkSession.builder.master("local[2]")
        .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1")
        .config("spark.sql.shuffle.partitions", 1)
        .config("spark.ui.enabled", False)
        .config("spark.ui.showConsoleProgress", False)
        .getOrCreate()
    )
    overwrite_partitions(spark, table)
    spark.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
