"""Spark's side of the shared catalog: reads shop.orders, and writes and alters tables of its own."""

from pyspark.sql import SparkSession


def main() -> None:
    spark = SparkSession.builder.master("local[1]").config("spark.sql.shuffle.partitions", 1).config("spark.ui.enabled", False).enableHiveSupport().getOrCreate()

    def show(query: str) -> None:
        print(*("|".join(map(str, row)) for row in spark.sql(query).collect()), sep="; ", flush=True)

    show("SELECT * FROM shop.orders ORDER BY id")
    show("SELECT id FROM shop.orders WHERE year >= 2027 OR city LIKE 'a/%' ORDER BY id")
    show("SELECT * FROM shop.notes")
    show("SELECT * FROM shop.totals ORDER BY y")

    spark.table("shop.orders").write.partitionBy("city").saveAsTable("shop.draft")
    for statement in [
        "ALTER TABLE shop.draft RENAME TO shop.by_city",
        "ALTER TABLE shop.by_city DROP PARTITION (city = '100%')",
        "SET hive.exec.dynamic.partition.mode=nonstrict",
        "CREATE TABLE shop.plain (id int) PARTITIONED BY (year int) STORED AS TEXTFILE",
        "INSERT OVERWRITE TABLE shop.plain PARTITION (year) SELECT id, year FROM shop.orders",
        "INSERT INTO shop.orders PARTITION (year = 2028, city = 'x') VALUES (4, 4.5, array())",
        "CREATE VIEW shop.few AS SELECT id FROM shop.plain WHERE id < 3",
        "CREATE TABLE shop.own (a int) USING csv",
        "DROP TABLE shop.notes",
    ]:
        spark.sql(statement)
    spark.stop()


if __name__ == "__main__":
    main()
