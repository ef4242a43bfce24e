package adapters

// LikeDbtKey is set among the Values of a dbt project's target, where dbt's sessions differ from moult's own. A session
// then keeps the time zone of the server or the machine, and gives instants in that zone. No user sets this key.
const LikeDbtKey = "like_dbt"

// LikeDbt reports whether sessions are to be as dbt's.
func (s Settings) LikeDbt() bool { return s.Values[LikeDbtKey] != "" }
