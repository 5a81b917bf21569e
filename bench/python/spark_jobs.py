"""The benchmark's jobs as Spark DataFrames."""

import os

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from serve import serve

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


if __name__ == "__main__":
    serve({"item-revenue": item_revenue, "wordcount": word_count})
    spark.stop()
