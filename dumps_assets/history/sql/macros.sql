-- Expressions that the other scripts share. Inside the scripts a time is a count of Unix seconds.

CREATE MACRO to_seconds_or_null(digits) AS
CASE WHEN regexp_matches(digits, '^(199|[2-9][0-9]{2})[0-9]{11}$') THEN
    date_diff('second', TIMESTAMP '1970-01-01 00:00:00', try_strptime(digits, '%Y%m%d%H%M%S'))
END;

CREATE MACRO possible_time(digits, latest) AS
CASE WHEN to_seconds_or_null(digits) <= latest THEN to_seconds_or_null(digits) END;

CREATE MACRO time_text(seconds) AS strftime(make_timestamp(seconds * 1000000), '%Y-%m-%d %H:%M:%S.0');

CREATE MACRO positive(id) AS CASE WHEN id > 0 THEN id END;

CREATE MACRO unless_hidden(bits, bit, value) AS CASE WHEN (bits & bit) = 0 THEN value END;

CREATE MACRO no_later_than(moment, bound) AS CASE WHEN moment > bound THEN bound ELSE moment END;

CREATE MACRO empty_list() AS CAST([] AS VARCHAR[]);

CREATE MACRO no_params() AS CAST(map() AS MAP(VARCHAR, VARCHAR));

CREATE MACRO list_if(condition, item) AS CASE WHEN condition THEN [item] ELSE empty_list() END;

CREATE MACRO bot_signs(account_name, account_groups) AS list_concat(
    list_if(regexp_matches(account_name, '[Bb][Oo][Tt]([^A-Za-z]|$)'), 'name'),
    list_if(list_contains(account_groups, 'bot'), 'group')
);

-- The mask is one less than components.NODES. Account names live in a namespace that no page has.
CREATE MACRO title_node(namespace, title) AS CAST(hash(CAST(namespace AS INTEGER), title) & 67108863 AS INTEGER);

CREATE MACRO name_node(account_name) AS title_node(-99, account_name);

-- A state is in force on [valid_from, valid_to). The first one also covers all earlier times.
CREATE MACRO valid_from(is_first, starts) AS CASE WHEN is_first THEN 0 ELSE starts END;

CREATE MACRO valid_to(ends) AS coalesce(ends, 999999999999);

-- Up to this many states of one actor or page are searched one by one. More are looked up in `busy_moments`.
CREATE MACRO lookup_key(states, valid_since) AS CASE WHEN states > 32 THEN valid_since ELSE -1 END;

CREATE MACRO is_after(ts, log_id, other_ts, other_log_id) AS ts > other_ts OR (ts = other_ts AND log_id > other_log_id);

-- The key of the nth page that held an id before its last holder. MediaWiki's page ids have 32 bits.
CREATE MACRO earlier_page_key(id, nth) AS id + (CAST(nth AS BIGINT) << 40);

CREATE MACRO page_id_of(page_key) AS CASE WHEN page_key > 0 THEN page_key & 1099511627775 END;

CREATE MACRO artificial_id_of(wiki_db, page_key) AS CASE
    WHEN page_key < 0 THEN wiki_db || ':' || CAST(-page_key AS VARCHAR)
    WHEN (page_key >> 40) > 0 THEN
        wiki_db || ':' || CAST(page_id_of(page_key) AS VARCHAR) || '.' || CAST(page_key >> 40 AS VARCHAR)
END;

-- An engine may make a table or an output a range of ids at a time, by replacing this macro.
CREATE MACRO in_slice(id) AS TRUE;

CREATE MACRO verdict(passed) AS CASE WHEN passed THEN 'OK' ELSE 'KO' END;

-- Written times sort as text, and every day of a month sorts before its day 32.
CREATE MACRO is_through(written_time, month) AS coalesce(written_time < month || '-32', TRUE);
