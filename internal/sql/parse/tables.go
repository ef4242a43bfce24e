package parse

import (
	"errors"
	"slices"
)

// TableUse is one place where a query reads a table or calls a table function.
type TableUse struct {
	// Span covers the name, or the call up to its closing parenthesis, and never the alias.
	Span
	Name     []Ident // {"main", "orders"}, or the function's name
	Call     bool
	Args     []TableArg
	HasAlias bool
	// Qualifiers holds the span of main.orders in each main.orders.id that refers to this table.
	Qualifiers []Span
}

// TableArg is one argument of a table function.
type TableArg struct {
	Span        // of the value
	Name string // of version=1, version := 1 or version => 1; empty for a positional argument
	// Kind is String, QuotedName, Number or Word for a value of one token, and Invalid for a longer one.
	Kind  TokenKind
	Value string // without quotes; the text as written for a longer value
}

// Tables lists, in the order of the text, every table that a query names and no
// CTE shadows, and every table function that it calls. If the query does not
// parse, it returns the *Error together with what the tokens alone suggest.
func Tables(sql string, d Dialect) ([]TableUse, error) {
	w := borrowWorkspace()
	defer w.release()
	w.tokens, _ = AppendTokens(w.tokens, sql, d) // TablesOf reports an Invalid token
	return TablesOf(sql, w.tokens, d)
}

// TablesOf is Tables for a caller that has the tokens of sql already.
func TablesOf(sql string, tokens []Token, d Dialect) ([]TableUse, error) {
	w := borrowWorkspace()
	defer w.release()
	w.tokens = append(w.tokens, tokens...)
	p := newParser(sql, d, w, &w.nodes)
	_, err := p.statement()
	hasInvalid := slices.ContainsFunc(tokens, func(token Token) bool { return token.Kind == Invalid })
	if hasInvalid && !errors.Is(err, ErrTooDeep) {
		_, err = Lex(sql, d)
	}
	if err != nil {
		return guessTables(sql, p.tokens, p.closers, d), err
	}
	uses := make([]TableUse, 0, len(p.tables))
	qualifiers := p.qualifiersByTable()
	for _, site := range p.tables {
		table := site.table
		if table.CTE != nil {
			continue
		}
		use := TableUse{Span: table.Span, Name: table.Name, HasAlias: table.Alias.Present(), Qualifiers: qualifiers[table]}
		if table.Kind == FunctionTable {
			use.Call, use.Args = true, tableArgs(sql, p.tokens, p.closers, site.open, d)
		}
		uses = append(uses, use)
	}
	return uses, nil
}

// tableSite is a table's name or a table function, with the query whose FROM holds it.
type tableSite struct {
	table *Table
	query *Query
	open  int // the index of a function's parenthesis
}

// qualifiersByTable gives each qualifier of several parts to the innermost table that it can name.
func (p *parser) qualifiersByTable() map[*Table][]Span {
	if len(p.qualified) == 0 {
		return nil
	}
	d := p.dialect
	aliases, byName := map[string]bool{}, map[string][]tableSite{}
	for _, site := range p.tables {
		if table := site.table; table.Alias.Present() {
			aliases[d.NameKey(table.Alias)] = true
		} else if table.Kind == NamedTable && table.CTE == nil {
			key := d.NameKey(table.Name[len(table.Name)-1])
			byName[key] = append(byName[key], site)
		}
	}
	found := map[*Table][]Span{}
	for _, parts := range p.qualified {
		// What follows an alias is a column and its fields.
		for n := min(len(parts), 4); n > 1 && !aliases[d.NameKey(parts[0])]; n-- {
			span := Span{parts[0].Start, parts[n-1].End}
			var best tableSite
			for _, site := range byName[d.NameKey(parts[n-1])] {
				inScope := site.query.Contains(span) && (best.table == nil || best.query.Contains(site.query.Span))
				if inScope && d.SameTail(parts[:n], site.table.Name) {
					best = site
				}
			}
			if best.table != nil {
				found[best.table] = append(found[best.table], span)
				break
			}
		}
	}
	return found
}

// SameTail reports whether the shorter of two dotted names is the end of the longer.
func (d Dialect) SameTail(a, b []Ident) bool {
	for i := 1; i <= min(len(a), len(b)); i++ {
		if !d.SameName(a[len(a)-i], b[len(b)-i]) {
			return false
		}
	}
	return true
}

// tableArgs reads the arguments that follow the parenthesis at index open.
func tableArgs(sql string, tokens []Token, closers []int, open int, d Dialect) []TableArg {
	var args []TableArg
	first := open + 1
	for i := first; i <= closers[open]; i++ {
		if closers[i] > 0 {
			i = closers[i]
			continue
		}
		if tokens[i].Key != "," && i < closers[open] {
			continue
		}
		if i > first {
			args = append(args, tableArg(sql, tokens[first:i], d))
		}
		first = i + 1
	}
	return args
}

func tableArg(sql string, tokens []Token, d Dialect) TableArg {
	arg := TableArg{Kind: Invalid}
	if len(tokens) > 2 && tokens[0].IsName() && (tokens[1].Key == "=" || tokens[1].Key == ":=" || tokens[1].Key == "=>") {
		arg.Name, tokens = tokens[0].Value(sql, d), tokens[2:]
	}
	arg.Span = Span{tokens[0].Start, tokens[len(tokens)-1].End}
	arg.Value = arg.Text(sql)
	if len(tokens) == 1 {
		arg.Kind, arg.Value = tokens[0].Kind, tokens[0].Value(sql, d)
	}
	return arg
}

// appendNameParts appends one part of a table's name, or several for BigQuery's `project.dataset.table`.
func appendNameParts(parts []Ident, token Token, sql string, d Dialect) []Ident {
	id := token.Ident(sql, d)
	if d != BigQuery || !id.Quoted || len(id.Name) != id.End-id.Start-2 {
		return append(parts, id)
	}
	start, nameStart := id.Start, id.Start+1
	for i := nameStart; i < id.End-1; i++ {
		if sql[i] == '.' {
			parts = append(parts, Ident{Span: Span{start, i}, Name: sql[nameStart:i], Quoted: true})
			start, nameStart = i+1, i+1
		}
	}
	return append(parts, Ident{Span: Span{start, id.End}, Name: sql[nameStart : id.End-1], Quoted: true})
}
