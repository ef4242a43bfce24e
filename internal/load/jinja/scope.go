package jinja

// scope is the variables of a template, or of the body of a macro, loop or block. An if has no scope of its own.
type scope struct {
	parent   *scope
	names    map[string]*symbol // those assigned or read directly in this scope
	initial  []Value            // a new frame's variables
	branches int                // how many if statements the parser is inside
	macro    *macroDef          // set if this is a macro's body
}

type symbol struct {
	slot int // -1 if the name is only read
	// assignedFirst is set if the scope assigns the name, outside any if, before it reads it. Until then Jinja takes
	// the name for undefined, also in inner scopes, unless an outer scope mentions it.
	assignedFirst bool
}

// frame holds the values of a scope's variables.
type frame struct {
	parent *frame
	vars   []Value
}

// address finds a variable: so many frames up, in that slot.
type address struct{ up, slot int32 }

func (s *scope) newFrame(parent *frame) *frame {
	f := &frame{parent, make([]Value, len(s.initial))}
	copy(f.vars, s.initial)
	return f
}

func (s *scope) mention(name string, assigns bool) *symbol {
	sym := s.names[name]
	if sym == nil {
		if s.names == nil {
			s.names = map[string]*symbol{}
		}
		sym = &symbol{slot: -1, assignedFirst: assigns && s.branches == 0}
		s.names[name] = sym
	}
	return sym
}

// declare returns the slot of a variable that the scope assigns.
func (s *scope) declare(name string) int {
	sym := s.mention(name, true)
	if sym.slot < 0 {
		sym.slot = len(s.initial)
		s.initial = append(s.initial, absent)
	}
	return sym.slot
}

func (p *parser) openScope() *scope {
	p.scope = &scope{parent: p.scope}
	p.scopes = append(p.scopes, p.scope)
	return p.scope
}

func (p *parser) closeScope() { p.scope = p.scope.parent }

// reference returns an expression that reads the variable t.
func (p *parser) reference(t token) *nameExpr {
	if t.text == "varargs" || t.text == "kwargs" || t.text == "caller" {
		// A macro takes these only if it, or anything inside it, reads them.
		for s := p.scope; s != nil; s = s.parent {
			if sym := s.names[t.text]; sym != nil && sym.slot >= 0 {
				break
			}
			if s.macro != nil {
				s.macro.special[t.text] = s.declare(t.text)
			}
		}
	}
	p.scope.mention(t.text, false)
	e := &nameExpr{pos: t.pos, name: t.text, scope: p.scope}
	p.references = append(p.references, e)
	return e
}

// resolve gives each reference its addresses, once all assignments are known.
func (p *parser) resolve() {
	for _, e := range p.references {
		var up int32
		for s := e.scope; s != nil; s, up = s.parent, up+1 {
			if sym := s.names[e.name]; sym != nil && sym.slot >= 0 {
				e.addresses = append(e.addresses, address{up, int32(sym.slot)})
			}
		}
	}
	for _, s := range p.scopes {
		for name, sym := range s.names {
			hides := sym.assignedFirst
			for outer := s.parent; outer != nil && hides; outer = outer.parent {
				hides = outer.names[name] == nil
			}
			if hides {
				s.initial[sym.slot] = NewUndefined(name)
			}
		}
	}
}
