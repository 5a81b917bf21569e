"""The benchmark's jobs as DuckDB queries."""

from functools import partial
from pathlib import Path

import duckdb

from serve import serve

QUERIES = {
    "item-revenue": """
        SELECT item, count(*), sum(amount)
        FROM read_csv($source, auto_detect = false, header = true,
                      columns = {order_id: 'BIGINT', item: 'VARCHAR', amount: 'BIGINT'})
        GROUP BY item""",
    "wordcount": """
        SELECT word, count(*)
        FROM (SELECT unnest(string_split(line, ' ')) AS word
              FROM read_csv($source, auto_detect = false, header = false, quote = '',
                            columns = {line: 'VARCHAR'}))
        GROUP BY word""",
}


def run(query: str, source: str, target: str) -> None:
    Path(target).mkdir()
    duckdb.execute(
        f"COPY ({query}) TO $part (FORMAT csv, DELIMITER '\t', HEADER false)",
        {"source": source, "part": f"{target}/part-0"},
    )


if __name__ == "__main__":
    duckdb.execute("SET enable_progress_bar = false")
    serve({name: partial(run, query) for name, query in QUERIES.items()})
