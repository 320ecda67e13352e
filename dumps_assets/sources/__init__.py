"""Where rows come from: databases, the site API and MediaWiki's text storage."""
