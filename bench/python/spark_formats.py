"""The benchmark's format rows in one Spark session. Argument: a folder for compiled classes.

formatjob has the same columns and totals.
"""

import os
import subprocess
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import pyspark
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from serve import Job, serve

SCHEMA = "id long, city string, note string, quantity int, price double, weight double, coupon string, rating int, paid boolean, day date, at timestamp"
TOTALS = [
    "1",
    "id",
    "octet_length(note)",
    "quantity",
    "bigint(price * 1024)",
    "bigint(weight * 1048576)",
    "octet_length(coupon)",
    "rating",
    "int(paid)",
    "unix_date(day)",
    "unix_millis(at) % 1000003",
]
SOURCES = {"csv": "csv", "json": "json", "avro": "org.apache.spark.sql.avro.AvroFileFormat", "parquet": "parquet"}
OPTIONS = {"header": "true", "escape": '"'}

classes = sys.argv[1]
subprocess.run(["javac", "-proc:none", "-cp", f"{Path(pyspark.__file__).parent}/jars/*", "-d", classes, "SparkPairs.java"], check=True)
spark = (
    SparkSession.builder.master("local[*]")
    .config("spark.driver.memory", "4g")
    .config("spark.driver.extraClassPath", classes)
    .config("spark.driver.extraJavaOptions", "-Duser.timezone=UTC")
    .config("spark.sql.shuffle.partitions", os.cpu_count() or 1)
    .config("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS")
    .config("spark.ui.enabled", False)
    .config("spark.ui.showConsoleProgress", False)
    .getOrCreate()
)
jvm: Any = spark._jvm


def load(source: str, _: str) -> None:
    """Keep the rows to be written in memory."""
    orders = spark.read.parquet(source).withColumn("day", F.col("day").cast("date")).coalesce(os.cpu_count() or 1).cache()
    orders.createTempView("orders")
    orders.count()


def write(kind: str, _: str, target: str) -> None:
    orders = spark.table("orders")
    if kind == "sequencefile":
        jvm.SparkPairs.write(orders.select("id", "note")._jdf, target)
    elif kind == "text":
        cells = [F.coalesce(F.col(name).cast("string"), F.lit("\\N")) for name in orders.columns]
        orders.select(F.concat_ws("\t", *cells)).write.text(target)
    else:
        orders.write.format(SOURCES[kind]).options(**OPTIONS).save(target)


def totals(kind: str, source: str) -> Iterable[tuple[Any, ...]]:
    if kind == "sequencefile":
        return [(*jvm.SparkPairs.read(spark.sparkContext._jsc, source), 0)]
    if kind == "text":
        return spark.read.text(source).selectExpr("count(*)", "count_if(contains(value, 'café'))", "0", "0").collect()
    orders = spark.read.format(SOURCES[kind]).options(**OPTIONS).schema(SCHEMA).load(source)
    return orders.groupBy("city").agg(*(F.expr(f"coalesce(sum({total}), 0)") for total in TOTALS)).collect()


def read(kind: str, source: str, target: str) -> None:
    lines = ["\t".join(map(str, row)) + "\n" for row in totals(kind, source)]
    Path(target).mkdir()
    Path(target, "part-0").write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    jobs: dict[str, Job] = {"load": load}
    for name in ["text", "sequencefile", *SOURCES]:
        jobs |= {f"write-{name}": partial(write, name), f"read-{name}": partial(read, name)}
    serve(jobs)
    spark.stop()
