package state

// Owner is the project and target that made a relation.
type Owner struct {
	Project string `json:"project"`
	// Named is false if Project is only a folder's name, which a copy or a new clone changes.
	Named  bool   `json:"named,omitempty"`
	Target string `json:"target"`
}

// Admits reports whether another owner may build o's relations without --adopt.
func (o Owner) Admits(other Owner) bool {
	return o.Target == other.Target && (o.Project == other.Project || !o.Named || !other.Named)
}
