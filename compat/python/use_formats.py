"""Has Spark write rows in every format, and check those that Howdah wrote. Argument: FOLDER.

formats_test.go has the same rows. Files are in FOLDER/spark and FOLDER/howdah, named FORMAT-VARIANT.
"""

import os
import sys

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from hadoop_formats import IO, report
from sample import expect

ROWS = 3000
AVRO = "org.apache.spark.sql.avro.AvroFileFormat"
CODECS = "org.apache.hadoop.io.compress."
# Hadoop's classes for these need native libraries. Spark ships aircompressor's, which are in Java.
AIRLIFT = {"zstd": "io.airlift.compress.zstd.ZstdCodec", "lzo": "io.airlift.compress.lzo.LzopCodec", "lzo_deflate": "io.airlift.compress.lzo.LzoCodec"}

FLAT = [
    "id",
    "if(id % 7 = 0, null, concat('é, \"', id % 50)) as name",
    "concat('unique ', id) as text",
    "int(if(id % 200 = 0, 2000000000, id * id % 91) - 40) as spiky",
    "tinyint(id / 40 - 30) as tiny",
    "double(id / 8) as ratio",
    "id % 3 = 0 as even",
    "timestamp_micros(id * 1234567890123 - 1000000000000000) as at",
]
NESTED = [
    "float(id / 4) as single",
    "binary(string(id)) as raw",
    "if(id % 5 = 0, null, slice(array(id, null, 2 * id), 1, id % 4)) as list",
    "if(id % 4 = 0, null, named_struct('x', -id, 'tags', map('k', string(id)))) as point",
]
DECIMALS = ["cast((id - 9) / 100 as decimal(9, 2)) as price", "cast(id * 1000 as decimal(30, 4)) as huge", "date_from_unix_date(int(id) - 5) as day"]


def write(spark: SparkSession, folder: str) -> None:
    rows = spark.range(0, ROWS, 1, 1).selectExpr(*FLAT, *NESTED, *DECIMALS).cache()
    for codec in ["snappy", "gzip", "zstd", "lz4_raw", "lz4"]:
        rows.write.parquet(f"{folder}/parquet-{codec}", compression=codec)
    rows.write.options(**{"parquet.writer.version": "v2", "parquet.block.size": "20000", "parquet.page.size": "1000"}).parquet(f"{folder}/parquet-v2")
    spark.conf.set("spark.sql.parquet.writeLegacyFormat", "true")
    spark.conf.set("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS")
    rows.write.parquet(f"{folder}/parquet-legacy", compression="none")
    for codec in ["none", "zlib", "snappy", "zstd", "lz4", "lzo"]:
        rows.write.option("orc.compress.size", 4096).orc(f"{folder}/orc-{codec}", compression=codec)
    rows.write.options(**{"orc.write.format": "0.11", "orc.stripe.row.count": "1000", "orc.rows.between.memory.checks": "1000"}).orc(f"{folder}/orc-old")
    for codec in ["uncompressed", "snappy", "deflate", "zstandard", "bzip2"]:
        rows.write.format(AVRO).save(f"{folder}/avro-{codec}", compression=codec)
    micros = "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX"
    for codec in ["none", "gzip"]:
        rows.drop("price", "huge", "day").write.json(f"{folder}/json-{codec}", timestampFormat=micros, compression=codec)
    flat = rows.select(rows.columns[: len(FLAT)])
    for codec in ["none", "gzip", "deflate", "snappy", "lz4", "bzip2", *AIRLIFT]:
        flat.write.csv(f"{folder}/csv-{codec}", header=True, escape='"', compression=AIRLIFT.get(codec, codec), timestampFormat=micros)
    flat.select(F.concat_ws("\t", *(F.coalesce(F.col(name).cast("string"), F.lit("\\N")) for name in flat.columns))).write.text(f"{folder}/text-none")
    pairs = rows.rdd.map(lambda row: (row.id + 2**40, row.text))
    for mode, codec in [("NONE", "Default"), ("RECORD", "Default"), ("BLOCK", "Snappy"), ("BLOCK", "Gzip"), ("BLOCK", "BZip2"), ("RECORD", "Lz4")]:
        settings = {"": str(mode != "NONE"), ".type": mode, ".codec": f"{CODECS}{codec}Codec"}
        pairs.saveAsHadoopFile(
            f"{folder}/sequence-{mode}{codec}",
            "org.apache.hadoop.mapred.SequenceFileOutputFormat",
            IO + "LongWritable",
            IO + "Text",
            conf={"mapreduce.output.fileoutputformat.compress" + key: value for key, value in settings.items()},
        )


def check(spark: SparkSession, folder: str) -> None:
    whole = spark.range(0, ROWS, 1, 1).selectExpr(*FLAT, *NESTED)
    flat = whole.select(whole.columns[: len(FLAT)])

    def lines(rows: DataFrame) -> list[str]:
        return sorted(row[0] for row in rows.selectExpr("to_json(struct(*), map('timestampFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSS'))").collect())

    wanted = {"whole": lines(whole), "flat": lines(flat), "decimals": lines(whole.selectExpr(*DECIMALS))}
    for name in sorted(os.listdir(folder)):
        kind, path = name.split("-")[0], f"{folder}/{name}"
        if kind == "sequence":
            expect(name, sorted(spark.sparkContext.sequenceFile(path).collect()), [(i + 2**40, f"unique {i}") for i in range(ROWS)])
        elif kind == "csv":
            expect(name, lines(spark.read.csv(path, schema=flat.schema, header=True, escape='"', enforceSchema=False)), wanted["flat"])
        elif kind == "text":
            expect(name, lines(spark.read.csv(path, schema=flat.schema, sep="\t", quote="", nullValue="\\N")), wanted["flat"])
        elif kind == "json":
            expect(name, lines(spark.read.json(path, schema=whole.schema)), wanted["whole"])
        else:
            expect(name, lines(spark.read.format(AVRO if kind == "avro" else kind).load(path)), wanted["decimals" if "decimals" in name else "whole"])
        print(name)


def main(folder: str) -> None:
    spark = (
        SparkSession.builder.master("local[1]")
        .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1 -Duser.timezone=UTC")
        .config("spark.hadoop.io.compression.codecs", ",".join(AIRLIFT.values()))
        .config("spark.hadoop.io.compression.codec.lzo.buffersize", 256 << 10)  # lzop's block; its own files need this too
        .config("spark.ui.enabled", False)
        .config("spark.ui.showConsoleProgress", False)
        .getOrCreate()
    )
    write(spark, f"{folder}/spark")
    check(spark, f"{folder}/howdah")
    report(spark.sparkContext, folder)
    spark.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
