-- Spark's functions, where DuckDB's of the same name give other answers. spark_dialect.py calls them.

-- DuckDB rounds, and has no cast from a time to a number.
CREATE MACRO spark_integer(value) AS CASE
    WHEN typeof(value) LIKE 'TIMESTAMP%' THEN try_cast(floor(epoch(try_cast(value AS TIMESTAMP))) AS BIGINT)
    WHEN abs(try_cast(try_cast(value AS BIGINT) AS DOUBLE)) > abs(try_cast(value AS DOUBLE))
        THEN try_cast(value AS BIGINT) - sign(try_cast(value AS DOUBLE))
    ELSE try_cast(value AS BIGINT)
END;

CREATE MACRO spark_size(items) AS coalesce(len(items), -1), (items MAP(VARCHAR, VARCHAR)) AS
    coalesce(CAST(cardinality(items) AS BIGINT), -1);

CREATE MACRO spark_time(value, pattern) AS CASE
    WHEN typeof(value) = 'DATE' OR typeof(value) LIKE 'TIMESTAMP%' THEN try_cast(value AS TIMESTAMP)
    ELSE try_strptime(CAST(value AS VARCHAR), pattern)
END;

CREATE MACRO spark_substring_index(text, delimiter, number) AS CASE
    WHEN text IS NULL THEN NULL
    WHEN number >= 0 THEN array_to_string(string_split(text, delimiter)[:number], delimiter)
    ELSE array_to_string(string_split(text, delimiter)[number:], delimiter)
END;
