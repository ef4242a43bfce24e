package protocol

// Set holds task IDs, a bit each.
type Set []byte

// Add puts an ID in the set.
func (s *Set) Add(id int) {
	for len(*s) <= id/8 {
		*s = append(*s, 0)
	}
	(*s)[id/8] |= 1 << (id % 8)
}

// Has reports whether an ID is in the set.
func (s Set) Has(id int) bool { return id/8 < len(s) && s[id/8]&(1<<(id%8)) != 0 }
