"""Has Spark write small files in every format, Howdah compact them, and Spark read them again. Argument: the howdah binary."""

import subprocess
import sys

from pyspark.sql import DataFrame, SparkSession

from sample import expect
from use_formats import AVRO, CODECS, DECIMALS, FLAT, NESTED

ROWS = 600
# Each is answered from statistics, which must be right or absent.
FILTERS = ["id = 599", "price < 0", "huge > 500000", "odd > 1e9", "name is null", "text >= 'unique 98'", "day < '1970-01-01'"]


def lines(rows: DataFrame) -> list[str]:
    return sorted(row[0] for row in rows.selectExpr("to_json(struct(*), map('timestampFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSS'))").collect())


def write(spark: SparkSession) -> None:
    rows = spark.range(0, ROWS, 1, 4).selectExpr(*FLAT, *NESTED, *DECIMALS, "if(id = 7, double('nan'), id) as odd", "int(id % 2) as half").cache()
    writer = rows.write.partitionBy("half")
    writer.parquet("/t/parquet-snappy")
    writer.format(AVRO).save("/t/avro-snappy")
    rows.write.json("/t/json-bzip2", compression="bzip2")
    rows.select(rows.columns[: len(FLAT)]).write.csv("/t/csv-gzip", header=True, escape='"', compression="gzip")
    rows.rdd.map(lambda row: (row.id, row.text)).saveAsSequenceFile("/t/sequence-snappy", f"{CODECS}SnappyCodec")
    rows.write.options(**{"parquet.writer.version": "v2", "parquet.page.size": "500"}).parquet("/t/parquet-v2", compression="zstd")
    spark.conf.set("spark.sql.parquet.writeLegacyFormat", "true")
    rows.write.parquet("/t/parquet-legacy", compression="gzip")


def read(spark: SparkSession) -> dict[str, object]:
    tables = {name: spark.read.parquet(f"/t/{name}") for name in ["parquet-snappy", "parquet-v2", "parquet-legacy"]}
    found: dict[str, object] = {name + condition: table.where(condition).count() for name, table in tables.items() for condition in FILTERS}
    tables["avro"] = spark.read.format(AVRO).load("/t/avro-snappy")
    tables["json"] = spark.read.json("/t/json-bzip2")
    tables["csv"] = spark.read.csv("/t/csv-gzip", header=True, escape='"')
    for name, table in tables.items():
        expect(name, table.count(), ROWS)
        found[name] = (table.schema.json(), lines(table))
    found["sequence"] = sorted(spark.sparkContext.sequenceFile("/t/sequence-snappy").collect())
    return found


def main(howdah: str) -> None:
    spark = SparkSession.builder.master("local[1]").config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1").config("spark.ui.enabled", False).getOrCreate()
    write(spark)
    before = read(spark)
    report = subprocess.run([howdah, "compact", "--header-lines", "1", "/t"], check=True, stdout=subprocess.PIPE, text=True).stdout
    expect("the report", report, "Merged 36 files into 9.\n")
    for name, found in read(spark).items():
        expect(name, found, before[name])
    spark.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
