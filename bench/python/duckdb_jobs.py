"""The benchmark's jobs as DuckDB queries."""

from functools import partial
from pathlib import Path

import duckdb

from serve import serve, write_passes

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
    "sort": """
        SELECT *
        FROM read_csv($source, auto_detect = false, header = false, quote = '', delim = '\t',
                      columns = {key: 'VARCHAR', rest: 'VARCHAR'})
        ORDER BY key""",
    "sum": """
        SELECT key, sum(value)
        FROM read_csv($source, auto_detect = false, header = true,
                      columns = {key: 'VARCHAR', value: 'BIGINT'})
        GROUP BY key""",
    "join": """
        SELECT customer_id, order_id, amount, name
        FROM read_csv($source || '/orders.csv', auto_detect = false, header = true,
                      columns = {order_id: 'BIGINT', customer_id: 'BIGINT', amount: 'BIGINT'}) AS orders
        JOIN read_csv($source || '/customers.csv', auto_detect = false, header = true,
                      columns = {customer_id: 'BIGINT', name: 'VARCHAR'}) AS customers
        USING (customer_id)""",
}


def run(query: str, source: str, target: str) -> None:
    Path(target).mkdir()
    duckdb.execute(
        f"COPY ({query}) TO $part (FORMAT csv, DELIMITER '\t', HEADER false)",
        {"source": source, "part": f"{target}/part-0"},
    )


def five_passes(source: str, target: str) -> None:
    duckdb.execute(
        """CREATE TEMP TABLE orders AS SELECT item, amount
           FROM read_csv($source, auto_detect = false, header = true,
                         columns = {order_id: 'BIGINT', item: 'VARCHAR', amount: 'BIGINT'})""",
        {"source": source},
    )
    query = "SELECT count(*) FROM orders WHERE amount >= ?"
    write_passes(target, lambda least: int(duckdb.execute(query, [least]).fetchall()[0][0]))
    duckdb.execute("DROP TABLE orders")


if __name__ == "__main__":
    duckdb.execute("SET enable_progress_bar = false")
    serve({"five-passes": five_passes, **{name: partial(run, query) for name, query in QUERIES.items()}})
