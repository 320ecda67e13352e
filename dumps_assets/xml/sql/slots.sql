-- `batch` has one row for each slot. `head` is the XML before the slot's text, and `tail` what follows it.
SELECT
    concat(
        CASE WHEN opens THEN concat(E'  <page>\n    <title>', escaped(title), E'</title>\n    <ns>',
            page_namespace, E'</ns>\n    <id>', id, E'</id>\n',
            '    <redirect title="' || quoted(target) || E'" />\n') END,
        CASE WHEN role IS NULL THEN concat(E'    <revision>\n      <id>', rev_id, E'</id>\n',
            '      <parentid>' || nullif(rev_parent_id, 0) || E'</parentid>\n',
            timestamp_element('      ', rev_timestamp),
            contributor_element('      ', rev_deleted, actor_user, actor_name),
            CASE WHEN rev_minor_edit THEN E'      <minor/>\n' END,
            comment_element('      ', rev_deleted, comment_text),
            '      <origin>', slot_origin, E'</origin>\n      <model>', escaped(model),
            E'</model>\n      <format>', escaped(format), E'</format>\n      <text')
        ELSE concat(E'      <content>\n        <role>', escaped(role), E'</role>\n        <origin>', slot_origin,
            E'</origin>\n        <model>', escaped(model),
            E'</model>\n        <format>', escaped(format), E'</format>\n        <text') END,
        CASE
            WHEN rev_deleted & 1 <> 0 THEN ' deleted="deleted" />'
            WHEN NOT {with_text} THEN concat(' bytes="', content_size, '" sha1="', quoted(sha1),
                '" location="', quoted(content_address), '"',
                CASE WHEN role IS NULL AND starts_with(content_address, 'tt:')
                    THEN ' id="' || TRY_CAST(content_address[4:] AS BIGINT) || '"' END, ' />')
            -- An entity keeps its nominal size, as in Wikimedia's files.
            ELSE concat(' bytes="', coalesce(CASE WHEN model NOT LIKE 'wikibase-%' THEN bytes END, content_size),
                '" sha1="', quoted(sha1), CASE
                WHEN bytes IS NULL THEN '" />'
                WHEN bytes = 0 THEN '" xml:space="preserve" />'
                ELSE '" xml:space="preserve">' END)
        END
    ) AS head,
    concat(
        CASE WHEN {with_text} AND bytes > 0 THEN E'</text>\n' ELSE E'\n' END,
        CASE WHEN role IS NOT NULL THEN E'      </content>\n' END,
        CASE
            WHEN NOT closes_revision THEN NULL
            WHEN rev_sha1 IS NULL THEN E'      <sha1/>\n    </revision>\n'
            ELSE concat('      <sha1>', escaped(rev_sha1), E'</sha1>\n    </revision>\n')
        END,
        CASE WHEN closes THEN E'  </page>\n' END
    ) AS tail
FROM batch
