session: null
sessions: null
exclude_seen: null
exclude_by_session: null
explain: false
