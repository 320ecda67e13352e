-- Spark's functions, where DuckDB's of the same name give other answers. spark_dialect.py calls them.
--
-- A macro copies its argument to each use, so nested calls would grow exponentially. Hence an argument that
-- is used more than once is named by a lambda, as in `apply([argument], lambda value: …)[1]`.
-- So is one whose type chooses among overloads, as DuckDB chooses wrongly for an aggregate.

-- DuckDB rounds, and has no cast from a time to a number.
CREATE MACRO spark_integer(argument) AS apply([argument], lambda value: CASE
    WHEN typeof(value) LIKE 'TIMESTAMP%' THEN try_cast(floor(epoch(try_cast(value AS TIMESTAMP))) AS BIGINT)
    WHEN abs(try_cast(try_cast(value AS BIGINT) AS DOUBLE)) > abs(try_cast(value AS DOUBLE))
        THEN try_cast(value AS BIGINT) - sign(try_cast(value AS DOUBLE))
    ELSE try_cast(value AS BIGINT)
END)[1];

-- A month or a year alone is a time to Spark, and MediaWiki's `infinity` is none.
CREATE MACRO spark_time(argument) AS apply([argument], lambda value: CASE
    WHEN typeof(value) = 'VARCHAR' THEN CASE
        WHEN length(CAST(value AS VARCHAR)) < 8 THEN try_strptime(CAST(value AS VARCHAR), ['%Y-%m', '%Y'])
        WHEN length(CAST(value AS VARCHAR)) > 21 THEN CAST(try_cast(value AS TIMESTAMPTZ) AS TIMESTAMP)  -- with a zone
        WHEN CAST(value AS VARCHAR) NOT LIKE '%infinity' THEN try_cast(value AS TIMESTAMP)
    END
    ELSE coalesce(try_cast(value AS TIMESTAMP), make_timestamp(try_cast(try_cast(value AS DOUBLE) * 1e6 AS BIGINT)))
END)[1];

CREATE MACRO spark_parsed_time(argument, pattern) AS apply([argument], lambda value: CASE
    WHEN typeof(value) = 'DATE' OR typeof(value) LIKE 'TIMESTAMP%' THEN try_cast(value AS TIMESTAMP)
    WHEN CAST(value AS VARCHAR) NOT LIKE '%infinity' THEN try_strptime(CAST(value AS VARCHAR), pattern)
END)[1];

-- DuckDB adds the zone to a time, and escapes bytes.
CREATE MACRO spark_text(argument) AS apply([argument], lambda value: CASE
    WHEN typeof(value) LIKE 'TIMESTAMP%' THEN CAST(try_cast(value AS TIMESTAMP) AS VARCHAR)
    WHEN typeof(value) = 'BLOB' THEN decode(try_cast(value AS BLOB), 'replace')
    ELSE CAST(value AS VARCHAR)
END)[1];

CREATE MACRO spark_bytes(argument) AS apply([argument], lambda value: CASE
    WHEN typeof(value) = 'VARCHAR' THEN encode(CAST(value AS VARCHAR))
    ELSE try_cast(value AS BLOB)
END)[1];

CREATE MACRO spark_count(items) AS len(items), (items MAP(VARCHAR, VARCHAR)) AS CAST(cardinality(items) AS BIGINT);

CREATE MACRO spark_size(argument) AS coalesce(apply([argument], lambda items: spark_count(items))[1], -1);

-- Spark counts a list's items from 0, and never from the end.
CREATE MACRO spark_place(place) AS CASE WHEN place >= 0 THEN place + 1 END, (place VARCHAR) AS place;

CREATE MACRO spark_item(items, argument) AS items[
    CASE WHEN typeof(items) LIKE '%[]' THEN apply([argument], lambda place: spark_place(place))[1] ELSE argument END
];

CREATE MACRO spark_distinct(argument) AS apply([argument], lambda items:
    list_filter(items, lambda item, place: list_position(items, item) = place)
)[1];

CREATE MACRO spark_contains(items, item) AS CASE
    WHEN list_contains(items, item) THEN TRUE
    WHEN list_count(items) = len(items) THEN list_contains(items, item)
END;

CREATE MACRO spark_arrays_overlap(items, others) AS CASE
    WHEN list_has_any(items, others) THEN TRUE
    WHEN least(len(items), len(others)) = 0 OR list_count(items || others) = len(items || others)
        THEN list_has_any(items, others)
END;

CREATE MACRO spark_position(items, item) AS
    CASE WHEN items IS NOT NULL AND item IS NOT NULL THEN coalesce(list_position(items, item), 0) END;

CREATE MACRO spark_positive(number) AS CASE WHEN number > 0 THEN number END;

CREATE MACRO spark_json(text) AS CASE WHEN json_valid(text) THEN text END;

CREATE MACRO spark_weekday(value) AS isodow(spark_time(value)) - 1;

CREATE MACRO spark_pmod(number, divisor) AS
    CASE WHEN number % divisor < 0 THEN (number % divisor + divisor) % divisor ELSE number % divisor END;

CREATE MACRO spark_isnull(value) AS value IS NULL;

CREATE MACRO spark_isnotnull(value) AS value IS NOT NULL;

CREATE MACRO spark_substring_index(argument, delimiter, number) AS apply([argument], lambda text: CASE
    WHEN text IS NULL THEN NULL
    WHEN number >= 0 THEN array_to_string(string_split(text, delimiter)[:number], delimiter)
    ELSE array_to_string(string_split(text, delimiter)[number:], delimiter)
END)[1];
