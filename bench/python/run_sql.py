"""Runs a file of statements on a peer, and prints their rows as "howdah sql -f" does."""

import importlib
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

Run = Callable[[str], Iterable[Iterable[object]]]


def connect(peer: str) -> Run:
    # The peers are installed apart, so each is imported only when it is wanted.
    if peer == "duckdb":
        connection = importlib.import_module("duckdb").connect(config={"autoinstall_known_extensions": False})
        return lambda statement: list(connection.execute(statement).fetchall())
    if peer == "spark":
        spark = importlib.import_module("spark_jobs").spark
    else:
        server = importlib.import_module("pysail.spark").SparkConnectServer(ip="127.0.0.1")
        server.start()
        address = f"sc://127.0.0.1:{server.listening_address[1]}"
        spark = importlib.import_module("pyspark.sql").SparkSession.builder.remote(address).getOrCreate()
        spark.sail_server = server  # which stops when nothing refers to it
    return lambda statement: list(spark.sql(statement).collect())


def main(peer: str, script: str) -> None:
    run = connect(peer)
    for statement in Path(script).read_text().split(";\n"):
        if statement:
            for row in run(statement):
                print("\t".join("NULL" if value is None else str(value) for value in row))
            sys.stdout.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
