-- `batch` has one row for each log item.
SELECT concat(E'  <logitem>\n    <id>', id, E'</id>\n',
    timestamp_element('    ', log_timestamp),
    contributor_element('    ', log_deleted, actor_user, actor_name),
    comment_element('    ', log_deleted, comment_text),
    '    <type>', escaped(log_type), E'</type>\n    <action>', escaped(log_action), E'</action>\n',
    CASE WHEN log_deleted & 1 <> 0 THEN E'    <text deleted="deleted" />\n'
    ELSE concat('    <logtitle>', escaped(title), E'</logtitle>\n    <params xml:space="preserve"',
        CASE WHEN log_params <> '' THEN concat('>', escaped(log_params), E'</params>\n') ELSE E' />\n' END) END
    ) AS head,
    E'  </logitem>\n' AS tail
FROM batch
