"""The benchmark's jobs as Spark DataFrames."""

import os

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from serve import serve, write_passes

spark = (
    SparkSession.builder.master("local[*]")
    .config("spark.driver.memory", "4g")
    .config("spark.sql.shuffle.partitions", 2 * (os.cpu_count() or 1))
    .config("spark.ui.enabled", False)
    .config("spark.ui.showConsoleProgress", False)
    .getOrCreate()
)


def item_revenue(source: str, target: str) -> None:
    orders = spark.read.csv(source, "order_id long, item string, amount long", header=True)
    orders.groupBy("item").agg(F.count("*"), F.sum("amount")).write.csv(target, sep="\t")


def word_count(source: str, target: str) -> None:
    words = spark.read.text(source).select(F.explode(F.split("value", " ")).alias("word"))
    words.groupBy("word").count().write.csv(target, sep="\t")


def five_passes(source: str, target: str) -> None:
    schema = "order_id long, item string, amount long"
    orders = spark.read.csv(source, schema, header=True).select("item", "amount").cache()
    write_passes(target, lambda least: orders.where(F.col("amount") >= least).count())
    orders.unpersist(blocking=True)


def sort_lines(source: str, target: str) -> None:
    lines = spark.read.text(source)
    lines.orderBy(F.substring_index("value", "\t", 1)).write.text(target)


def sum_by_key(source: str, target: str) -> None:
    rows = spark.read.csv(source, "key string, value long", header=True)
    rows.groupBy("key").sum("value").write.csv(target, sep="\t")


def join(source: str, target: str) -> None:
    orders = spark.read.csv(f"{source}/orders.csv", "order_id long, customer_id long, amount long", header=True)
    customers = spark.read.csv(f"{source}/customers.csv", "customer_id long, name string", header=True)
    orders.join(customers, "customer_id").write.csv(target, sep="\t")


if __name__ == "__main__":
    serve(
        {
            "item-revenue": item_revenue,
            "wordcount": word_count,
            "five-passes": five_passes,
            "sort": sort_lines,
            "sum": sum_by_key,
            "join": join,
        }
    )
    spark.stop()
