"""Runs Hive's own metastore from Spark's jars, fills it, and serves until stdin ends. Arguments: a port and a folder."""

import sys
import threading

from pyspark.sql import SparkSession

STATEMENTS = [
    "CREATE DATABASE old",
    "CREATE TABLE old.orders (id int) PARTITIONED BY (city string) STORED AS ORC",
    "INSERT INTO old.orders PARTITION (city = 'a/b') VALUES (1)",
    "INSERT INTO old.orders PARTITION (city = 'c') VALUES (2)",
    "CREATE VIEW old.total AS SELECT sum(id) AS n FROM old.orders",
    "CREATE TABLE old.columnar (a int) STORED AS RCFILE",
    "CREATE TABLE old.acid (a int) CLUSTERED BY (a) INTO 2 BUCKETS STORED AS ORC TBLPROPERTIES ('transactional' = 'true')",
]


def main(port: str, folder: str) -> None:
    builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", False).config("spark.sql.warehouse.dir", f"file:{folder}/warehouse")
    builder = builder.config("spark.hadoop.hive.metastore.uris", f"thrift://127.0.0.1:{port}").config("spark.hadoop.hive.metastore.connect.retries", 300)
    spark = builder.enableHiveSupport().getOrCreate()
    assert spark._jvm is not None
    hive = spark._jvm.org.apache.hadoop.hive
    settings = hive.conf.HiveConf()
    for key, value in {
        "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:hive;create=true",
        "datanucleus.schema.autoCreateAll": "true",
        "hive.metastore.schema.verification": "false",
        "hive.metastore.warehouse.dir": f"file:{folder}/warehouse",
    }.items():
        settings.set(key, value)
    arguments = (int(port), hive.shims.ShimLoader.getHadoopThriftAuthBridge(), settings)
    threading.Thread(target=hive.metastore.HiveMetaStore.startMetaStore, args=arguments, daemon=True).start()
    for statement in STATEMENTS:
        spark.sql(statement)
    print("ready", flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main(*sys.argv[1:])
