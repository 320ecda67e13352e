"""The tables of Wikimedia's analysts, as views in Spark's SQL, for `sql` and `ddl` alike."""

_FAMILIES = "wikibooks|wikimedia|wikinews|wikiquote|wikisource|wikiversity|wikivoyage|wiktionary"
_LONE = "commons|foundation|incubator|mediawiki|meta|sources|species|wikidata|wikifunctions"
NAMESPACE_MAP = "wmf_raw.mediawiki_project_namespace_map"
NO_WIKIS = f"(SELECT * FROM {NAMESPACE_MAP} WHERE false) AS no_wikis"


def _newest(table: str) -> str:
    """Each wiki's rows of the last month that has any."""
    return f"""(
  SELECT stored.* FROM {table} AS stored
  JOIN (SELECT wiki_db, max(snapshot) AS snapshot FROM {table} GROUP BY wiki_db) AS last_month
  ON last_month.wiki_db = stored.wiki_db AND last_month.snapshot = stored.snapshot
) AS newest"""


def wikimedia_views(public_namespace_map: str) -> dict[str, str]:
    """Each view's query, by its full name. A wiki is private unless it is in the given table."""
    editors = _newest("wmf.mediawiki_editor_month")
    return {
        "canonical_data.wikis": f"""\
SELECT dbname AS database_code, hostname AS domain_name,
  CASE
    WHEN dbname RLIKE '({_FAMILIES})$'
      THEN regexp_extract(dbname, '({_FAMILIES})$', 1)
    WHEN dbname RLIKE '^({_LONE})wiki$' THEN regexp_extract(dbname, '(.*)wiki', 1)
    WHEN dbname LIKE '%wiki' THEN 'wikipedia'
    ELSE dbname
  END AS database_group,
  language AS language_code, CAST(NULL AS string) AS mobile_domain_name,
  CAST(NULL AS string) AS language_name,
  if(wiki_is_closed, 'closed', 'open') AS status, if(shown.wiki IS NULL, 'private', 'public') AS visibility,
  CAST(NULL AS string) AS editability, sitename AS english_name
FROM {_newest(NAMESPACE_MAP)}
LEFT JOIN (SELECT DISTINCT wiki_db AS wiki, snapshot AS shown_in FROM {public_namespace_map}) AS shown
ON shown.wiki = newest.wiki_db AND shown.shown_in = newest.snapshot
WHERE namespace = 0""",
        "wmf_product.editor_month": f"""\
SELECT CAST(concat(month, '-01') AS timestamp) AS month, wiki_db AS wiki, user_id, user_name, edits,
  content_edits, mobile_web_edits, mobile_app_edits, visual_edits,
  wikitext_2017_edits AS `2017_wikitext_edits`,
  is_bot AS bot_by_group, CAST(user_registration AS timestamp) AS user_registration
FROM {editors}""",
        "wmf_product.new_editors": f"""\
SELECT user_name, wiki_db AS wiki, user_id,
  CAST(sum(first_30_days_edits) AS bigint) AS `1st_month_edits`,
  CAST(sum(second_30_days_edits) AS bigint) AS `2nd_month_edits`,
  left(user_registration, 7) AS cohort
FROM {editors}
GROUP BY user_name, wiki_db, user_id, user_registration
HAVING sum(first_30_days_edits) > 0""",
    }
