-- Each statement must succeed in Howdah and in Spark, and each query must give the same types and rows.
-- Rows are compared in order if the query ends with ORDER BY. Maps are
-- selected by their parts, since Spark may lose their order.
CREATE DATABASE shop;
USE shop;
CREATE TABLE items (id int, name string COMMENT 'on the menu', price decimal(8,2), tags array<string>, stock map<string,int>, maker struct<city:string,since:int>) STORED AS PARQUET;
INSERT INTO items VALUES
  (1, 'chai', 15.00, array('hot', 'drink'), map('north', 5, 'south', 0), named_struct('city', 'Pune', 'since', 1990)),
  (2, 'dosa', 45.50, array('hot'), map('south', 7), named_struct('city', 'Udupi', 'since', 1950)),
  (3, 'lassi', 30.25, array(), NULL, NULL),
  (4, NULL, NULL, NULL, map('north', NULL), named_struct('city', NULL, 'since', 2001));
CREATE TABLE orders (id bigint, item int, qty int, paid double, placed timestamp, note string) PARTITIONED BY (day string) STORED AS PARQUET;
INSERT INTO TABLE orders PARTITION (day='2024-01-01') VALUES
  (1, 1, 2, 30.0, '2024-01-01 08:00:00', '{"by":"asha","n":2}'), (2, 2, 1, 45.5, '2024-01-01 09:30:00', NULL), (3, 1, NULL, NULL, '2024-01-01 09:30:00', 'x');
SET hive.exec.dynamic.partition.mode=nonstrict;
INSERT INTO orders PARTITION (day) VALUES
  (4, 2, 3, 136.5, '2024-01-02 12:00:00', '{"by":"ravi"}', '2024-01-02'), (5, 9, 1, 10.0, '2024-01-02 12:00:30', '', '2024-01-02'),
  (6, NULL, 5, 0.5, '2024-01-04 00:00:00', NULL, '2024-01-04'), (7, 1, 2, 30.0, '2024-01-04 18:00:00', 'http://a.example/p?k=v', '2024-01-04');
SELECT id, name, price, tags, map_entries(stock), maker FROM items ORDER BY id;
SELECT * FROM orders ORDER BY id;
SHOW PARTITIONS orders;

-- Order and limits
SELECT name FROM items ORDER BY name;
SELECT id FROM orders ORDER BY struct(qty, item) DESC, array(note), id;
SELECT name, price FROM items ORDER BY price DESC;
SELECT name FROM items ORDER BY price NULLS LAST, 1;
SELECT id, -qty AS qty FROM orders ORDER BY qty, id;
SELECT * FROM (SELECT id FROM orders ORDER BY paid DESC, id LIMIT 3 OFFSET 1) t;
SELECT DISTINCT item % 2 AS odd FROM orders ORDER BY odd;
SELECT id FROM orders DISTRIBUTE BY day SORT BY id;
FROM orders SELECT id, qty WHERE day >= '2024-01-02' AND qty BETWEEN 1 AND 3;

-- Aggregates
SELECT count(*), count(qty), count(DISTINCT item), count(DISTINCT item, qty), sum(qty), avg(qty), min(note), max(placed), sum(paid) FROM orders;
SELECT sum(price), avg(price), max(price), sum(price * id) / sum(id), sum(DISTINCT price), avg(DISTINCT id) FROM items;
SELECT count(*), sum(qty), avg(paid), max(note), collect_list(id), percentile(qty, 0.5), stddev_pop(qty) FROM orders WHERE id < 0;
SELECT day, stddev_pop(paid), var_pop(qty), var_samp(paid), stddev_samp(qty), covar_pop(qty, paid), covar_samp(qty, paid) FROM orders GROUP BY day;
SELECT corr(qty, paid), percentile(qty, 0.5), percentile(qty, array(0.25, 0.9)), median(qty), percentile_approx(paid, 0.5), sum('1.5') FROM orders;
SELECT day, sort_array(collect_list(qty)), sort_array(collect_set(item)), concat_ws(',', sort_array(collect_set(CAST(id AS string)))) FROM orders GROUP BY day;
SELECT day, collect_list(id) FROM (SELECT * FROM orders DISTRIBUTE BY day SORT BY day, paid DESC) t GROUP BY day;
SELECT max_by(note, id), min_by(id, paid), count_if(qty > 1), bool_and(qty > 0), bool_or(qty > 4), sum(qty) FILTER (WHERE item = 1) FROM orders;
SELECT max(struct(qty + 0, id + 0)).col2, min(named_struct('q', qty, 'i', id)) FROM (SELECT qty, id FROM orders) t;
SELECT substr(day, 9), sum(qty) + 1 AS total FROM orders GROUP BY substr(day, 9) HAVING total > 3 AND count(*) > 1 ORDER BY total;
SELECT CASE WHEN qty > 2 THEN 'many' ELSE 'few' END AS size, count(1) FROM orders GROUP BY size;
SELECT item, qty * 2, count(*) FROM orders GROUP BY 1, 2;
SELECT maker.city, count(*) FROM items GROUP BY maker.city;
SELECT day, item, sum(qty), CAST(grouping(item) AS int), grouping__id FROM orders GROUP BY day, item WITH ROLLUP;
SELECT day, item, count(*), grouping_id(day, item) FROM orders GROUP BY CUBE(day, item) HAVING grouping(day) = 1 OR item = 1;
SELECT day, item, max(item), GROUPING__ID FROM orders GROUP BY day, item GROUPING SETS (item, (day, item), ());
SELECT day, item, qty, count(*) FROM orders GROUP BY day, ROLLUP(item, qty);

-- Joins
SELECT o.id, i.name, o.qty * i.price FROM orders o JOIN items i ON o.item = i.id;
SELECT o.id, i.name FROM orders o LEFT JOIN items i ON o.item = i.id AND i.price > 20;
SELECT o.id, i.id FROM orders o FULL OUTER JOIN items i ON o.item = i.id;
SELECT i.name, count(o.id) FROM orders o RIGHT JOIN items i ON o.item = i.id GROUP BY i.name;
SELECT * FROM items i LEFT SEMI JOIN orders o ON o.item = i.id AND o.qty > 2;
SELECT o.id FROM orders o LEFT ANTI JOIN items i ON o.item = i.id;
SELECT a.id, b.id FROM orders a, orders b WHERE a.item <=> b.item AND a.id <= b.id;
SELECT * FROM (SELECT id, name FROM items) a FULL JOIN (SELECT id + 2 AS id, qty FROM orders) b USING (id);
SELECT shop.items.name, t.n FROM shop.items CROSS JOIN (SELECT count(*) n FROM orders) t;
SELECT i.id FROM items i JOIN (SELECT '2' AS k UNION ALL SELECT '03') t ON i.id = t.k;

-- Subqueries and set operations
SELECT id FROM items WHERE id IN (SELECT item FROM orders);
SELECT id FROM items WHERE id NOT IN (SELECT item FROM orders);
SELECT id FROM items WHERE id NOT IN (SELECT item FROM orders WHERE item IS NOT NULL);
SELECT id FROM orders WHERE (item, qty) IN (SELECT id, id + 1 FROM items);
SELECT id FROM items i WHERE NOT EXISTS (SELECT 1 FROM orders o WHERE o.item = i.id AND o.qty > 2);
SELECT id, (SELECT count(*) FROM orders o WHERE o.item = i.id) FROM items i;
SELECT id FROM orders a WHERE paid >= (SELECT avg(paid) FROM orders b WHERE b.day = a.day);
SELECT id, round(price / (SELECT sum(price) FROM items), 3) FROM items;
SELECT day FROM orders GROUP BY day HAVING sum(qty) > (SELECT max(id) FROM items);
WITH daily AS (SELECT day, sum(qty) n FROM orders GROUP BY day), best AS (SELECT max(n) n FROM daily) SELECT d.* FROM daily d JOIN best b ON d.n = b.n;
SELECT item FROM orders UNION SELECT id FROM items ORDER BY item;
SELECT id, price FROM items UNION ALL SELECT id, qty FROM orders UNION ALL SELECT NULL, 1.234;
SELECT item FROM orders INTERSECT SELECT id FROM items;
SELECT item FROM orders EXCEPT ALL SELECT id FROM items;
SELECT 1 UNION SELECT 2 INTERSECT SELECT 3;

-- Windows
SELECT id, row_number() OVER (PARTITION BY day ORDER BY qty DESC, id), rank() OVER (ORDER BY qty), dense_rank() OVER (ORDER BY qty DESC) FROM orders;
SELECT id, percent_rank() OVER (ORDER BY qty), cume_dist() OVER (ORDER BY qty), ntile(3) OVER (ORDER BY id) FROM orders;
SELECT id, sum(qty) OVER (ORDER BY placed), count(*) OVER (), avg(paid) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING) FROM orders;
SELECT id, sum(id) OVER (ORDER BY qty RANGE BETWEEN 1 PRECEDING AND CURRENT ROW), max(id) OVER (ORDER BY to_date(placed) RANGE 1 PRECEDING) FROM orders;
SELECT id, lag(qty) OVER w, lead(qty, 2, -1) OVER w, first_value(note) OVER w, last_value(note, true) OVER w, nth_value(id, 2) OVER w FROM orders WINDOW w AS (PARTITION BY day ORDER BY id);
SELECT day, sum(qty), sum(sum(qty)) OVER (ORDER BY day), sum(qty) / sum(sum(qty)) OVER () FROM orders GROUP BY day;
SELECT id, avg(price) OVER (ORDER BY id), collect_list(name) OVER (ORDER BY id), size(collect_set(id % 2) OVER ()) FROM items;
SELECT day, id FROM (SELECT *, row_number() OVER (DISTRIBUTE BY day SORT BY paid DESC) rn FROM orders) t WHERE rn = 1;

-- Table functions
SELECT name, tag FROM items LATERAL VIEW explode(tags) t AS tag;
SELECT id, t.* FROM items LATERAL VIEW OUTER posexplode(tags) t AS place, tag;
SELECT id, tag, region, n FROM items LATERAL VIEW explode(tags) a AS tag LATERAL VIEW explode(stock) b AS region, n WHERE n > 0;
SELECT explode(stock) AS (region, n) FROM items;
SELECT word, count(*) FROM (SELECT explode(split('a b a', ' ')) AS word) w GROUP BY word ORDER BY word;
SELECT inline(array(struct(1, 'a'), struct(2, 'b')));
SELECT stack(2, 'a', 1, 'b', 2) AS (k, v);
SELECT id, who, n FROM orders LATERAL VIEW json_tuple(note, 'by', 'n') j AS who, n;
SELECT id, tags[0], stock['north'], maker.since, size(tags) FROM items;

-- Definitions and writes
CREATE VIEW sales (name, revenue) AS SELECT i.name, sum(o.qty * i.price) AS r FROM orders o JOIN items i ON o.item = i.id GROUP BY i.name;
SELECT * FROM sales WHERE revenue > 100;
CREATE TABLE totals STORED AS PARQUET AS SELECT day, sum(qty) AS qty, avg(paid) AS paid FROM orders GROUP BY day;
INSERT INTO totals (qty, day) VALUES (1, 'later');
SELECT * FROM totals;
INSERT OVERWRITE TABLE totals SELECT 'all', sum(paid), '2.5' FROM orders;
ALTER TABLE totals RENAME TO summary;
ALTER TABLE summary ADD COLUMNS (remark string);
SELECT * FROM summary;
INSERT OVERWRITE TABLE orders PARTITION (day='2024-01-02') SELECT id + 10, id, 1, price, NULL, name FROM items WHERE id < 3;
INSERT OVERWRITE TABLE orders PARTITION (day) SELECT 20, 1, 1, 1, NULL, NULL, 'a/b=c d' UNION ALL SELECT 21, 1, 1, 1, NULL, NULL, '2024-01-04';
ALTER TABLE orders ADD IF NOT EXISTS PARTITION (day='2024-02-01');
ALTER TABLE orders DROP PARTITION (day='2024-01-01');
SHOW PARTITIONS orders;
SELECT day, id, paid FROM orders;
CREATE TABLE lines (id int, words array<string>, counts map<string,int>, born date, cost decimal(5,1), ok boolean, ratio double)
  ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t' COLLECTION ITEMS TERMINATED BY ',' MAP KEYS TERMINATED BY ':' STORED AS TEXTFILE;
INSERT INTO lines SELECT id, tags, stock, date_add('2024-02-28', id), price, id > 2, id * 1e7 FROM items;
SELECT id, words, size(counts), counts['north'], counts['south'], born, cost, ok, ratio FROM lines;
TRUNCATE TABLE lines;
FROM items INSERT INTO lines SELECT id, NULL, NULL, NULL, 1, true, 0 WHERE id = 1 INSERT OVERWRITE TABLE summary SELECT name, id, 0, 'multi' WHERE id = 2;
SELECT id, cost FROM lines UNION ALL SELECT qty, length(remark) FROM summary;
DROP VIEW sales;
DROP TABLE lines;
USE default;
DROP DATABASE shop CASCADE;
