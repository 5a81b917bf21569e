"""Answers SQL with one Spark session. Each line of input is a request in JSON, and gets a line in reply.

{"columns": [{"name", "values"}], "expressions": [...]} makes the view "edge" and evaluates each expression over it.
{"statements": [...]} runs each statement. An answer is {"type", "values"} or {"error"}.
"""

import datetime
import decimal
import json
import math
import sys
from typing import Any

from pyspark.sql import SparkSession

Answer = dict[str, Any]
BATCH = 40


def plain(value: Any) -> Any:
    """Keeps finite floats as numbers, makes lists of what is nested, and text of the rest."""
    if value is None:
        return None
    if isinstance(value, float):
        return value if math.isfinite(value) else json.dumps(value)
    if isinstance(value, dict):
        return plain(list(value.items()))
    if isinstance(value, (list, tuple)):
        return [plain(part) for part in value]
    if isinstance(value, (bytes, bytearray)):
        return value.hex()
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "microseconds")
    if isinstance(value, decimal.Decimal):
        return format(value, "f")
    return str(value).lower() if isinstance(value, bool) else str(value)


def evaluate(spark: SparkSession, expressions: list[str]) -> list[Answer]:
    """Uses one query for all, unless some fail."""
    try:
        result = spark.sql(f"SELECT {', '.join(expressions)} FROM edge")
        rows = result.collect()
    except Exception as error:
        if len(expressions) == 1:
            return [{"error": str(error)[:200]}]
        half = len(expressions) // 2
        return evaluate(spark, expressions[:half]) + evaluate(spark, expressions[half:])
    return [
        {"type": field.dataType.simpleString(), "values": [plain(row[i]) for row in rows]}
        for i, field in enumerate(result.schema.fields)
    ]


def run(spark: SparkSession, statement: str) -> Answer:
    try:
        result = spark.sql(statement)
        types = ",".join(field.dataType.simpleString() for field in result.schema.fields)
        return {"type": types, "values": plain(result.collect())}
    except Exception as error:
        return {"error": str(error)[:200]}


def main(folder: str) -> None:
    settings = {
        "spark.sql.ansi.enabled": "false",
        "spark.sql.storeAssignmentPolicy": "legacy",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.mapKeyDedupPolicy": "last_win",
        "spark.sql.warehouse.dir": f"{folder}/warehouse",
        "spark.hadoop.hive.exec.scratchdir": f"{folder}/scratch",
        "spark.hadoop.javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.extraJavaOptions": f"-XX:TieredStopAtLevel=1 -Dderby.stream.error.file={folder}/derby.log",
    }
    spark = SparkSession.builder.master("local[1]").config(map=dict(settings)).enableHiveSupport().getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    for line in sys.stdin:
        request = json.loads(line)
        answers = [run(spark, statement) for statement in request.get("statements") or []]
        if columns := request.get("columns"):
            rows = ", ".join(f"({', '.join(row)})" for row in zip(*(column["values"] for column in columns)))
            table = spark.sql(f"SELECT * FROM VALUES {rows} t({', '.join(column['name'] for column in columns)})")
            table.createOrReplaceTempView("edge")
        expressions = request.get("expressions") or []
        for start in range(0, len(expressions), BATCH):
            answers += evaluate(spark, expressions[start : start + BATCH])
        print(json.dumps(answers), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
