-- The elements of schema 0.11, spelled as dumpBackup.php spells them.

CREATE MACRO escaped(s) AS CASE
    WHEN regexp_matches(s, '[^ -%''-;=?-~]') THEN replace(replace(replace(
        nfc_normalize(regexp_replace(s, '[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]', chr(65533), 'g')),
        '&', '&amp;'), '<', '&lt;'), '>', '&gt;')
    ELSE s
END;

CREATE MACRO quoted(s) AS replace(replace(escaped(s), '"', '&quot;'), '''', '&#039;');

CREATE MACRO is_address(name) AS regexp_full_match(name,
    '((25[0-5]|2[0-4]\d|1\d\d|0?\d?\d)\.){3}(25[0-5]|2[0-4]\d|1\d\d|0?\d?\d)'
    || '|([[:xdigit:]]{1,4}:){7}[[:xdigit:]]{1,4}'
    || '|(([[:xdigit:]]{1,4}:){0,6}[[:xdigit:]]{1,4})?::(([[:xdigit:]]{1,4}:){0,6}[[:xdigit:]]{1,4})?');

CREATE MACRO timestamp_element(indent, stored) AS concat(indent, '<timestamp>',
    strftime(coalesce(try_strptime(stored, '%Y%m%d%H%M%S'), TIMESTAMP '1970-01-01'), '%Y-%m-%dT%H:%M:%SZ'),
    E'</timestamp>\n');

CREATE MACRO contributor_element(indent, bits, account, name) AS CASE
    WHEN bits & 4 <> 0 THEN indent || E'<contributor deleted="deleted" />\n'
    WHEN coalesce(account, 0) = 0 AND is_address(name)
        THEN concat(indent, E'<contributor>\n', indent, '  <ip>', name, E'</ip>\n', indent, E'</contributor>\n')
    ELSE concat(indent, E'<contributor>\n', indent, '  <username>', escaped(name), E'</username>\n',
        indent, '  <id>', coalesce(account, 0), E'</id>\n', indent, E'</contributor>\n')
END;

CREATE MACRO comment_element(indent, bits, words) AS CASE
    WHEN bits & 2 <> 0 THEN indent || E'<comment deleted="deleted" />\n'
    WHEN words <> '' THEN concat(indent, '<comment>', escaped(words), E'</comment>\n')
END;
