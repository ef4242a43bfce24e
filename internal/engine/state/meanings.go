package state

import "slices"

// Meaning is what a stored column held when it was last built under one name. Expression,
// Sources and Inputs are hashes, and empty for a column that no query is known to have written.
type Meaning struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Expression stands for all that computed the column, through the models above.
	Expression string `json:"expression,omitempty"`
	// Sources stands for the source columns behind the column, and Inputs for the input columns of its query.
	Sources string `json:"sources,omitempty"`
	Inputs  string `json:"inputs,omitempty"`
}

// ReadsAs reports whether two columns read the same columns.
func (m Meaning) ReadsAs(other Meaning) bool {
	return m.Expression != "" && other.Expression != "" && (m.Sources == other.Sources || m.Inputs == other.Inputs)
}

// Meanings holds one entry for each name that a column has had, the latest last.
type Meanings []Meaning

// Of is the latest meaning of a column.
func (ms Meanings) Of(id string) (Meaning, bool) {
	for _, m := range slices.Backward(ms) {
		if m.ID == id {
			return m, true
		}
	}
	return Meaning{}, false
}
