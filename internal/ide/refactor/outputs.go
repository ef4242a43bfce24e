package refactor

import (
	"slices"

	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
)

func starOf(c *bind.Column) *parse.Star {
	if c.Item == nil {
		return nil
	}
	star, _ := c.Item.Expr.(*parse.Star)
	return star
}

// isBare reports whether an entry of a select list gives a column its name without an alias.
func isBare(c *bind.Column) bool {
	return c.Item != nil && c.Item.End > 0 && starOf(c) == nil && !c.Item.Alias.Present() && len(c.Item.Aliases) == 0
}

// define finds the identifier that names the model's output, through stars and
// into the first branch of a set operation, and gives it the new name.
func (q *query) define() {
	output := q.binding.Output.Column(q.from.stored, q.dialect)
	c := output
	for c != nil && !c.NamedBy.Present() {
		c = q.nameSource(c)
	}
	if c == nil || output.Assumed {
		q.defineInStar(output)
		return
	}
	q.defined = c
	site := Site{Clause: string(parse.InSelect), Kind: Definition, Resolved: true, NeedsAlias: isBare(c)}
	if c.Item == nil {
		site.Clause = string(parse.InFrom)
	}
	q.sites = append(q.sites, foundSite{Site: site, span: c.NamedBy.Span})
	if site.NeedsAlias {
		q.naming = append(q.naming, q.after(c.Item.End, q.keyword(" AS ")+q.to.sql(false)))
	} else {
		quoted := c.NamedBy.Quoted || q.to.needsAS() && c.Item != nil && q.keyNear(c.NamedBy.Start, -1) != "AS"
		q.naming = append(q.naming, splice{c.NamedBy.Span, q.to.sql(quoted)})
	}
}

// defineInStar renames a column that no identifier names, in the RENAME list of its star.
func (q *query) defineInStar(output *bind.Column) {
	c := selected(output)
	if c == nil || output.Assumed {
		span := parse.Span{Start: q.start, End: q.start}
		if len(q.binding.Implicit) > 0 {
			span = q.binding.Implicit[0].Span
		}
		q.block(SelectStar, span, "no identifier in %s names %s, and the columns behind it are not known. Select it "+
			"by name",
			q.model.Name, q.from)
		return
	}
	rename, possible := q.renameInStar(c, q.from, q.to)
	if possible && q.FollowStars {
		q.defined, q.naming = c, append(q.naming, rename)
		q.sites = append(q.sites, foundSite{span: c.Item.Span,
			Site: Site{Clause: string(parse.InSelect), Kind: Definition, Resolved: true, NeedsAlias: true}})
		return
	}
	ways := "Select it by name"
	if root := c.Root(); root.Stored && q.models.Model(root.Source.Table.Name) != nil {
		ways += ", or rename " + root.Source.Table.Name + "." + root.Name
	}
	if possible {
		ways += ", or pass --follow-stars for a RENAME list"
	}
	q.block(SelectStar, c.Item.Span, "%s comes through a star, so no identifier names it. %s", q.from, ways)
}

// selected gives the column of a select list that an output of a set operation or CTE is named after.
func selected(c *bind.Column) *bind.Column {
	for c != nil && c.Item == nil {
		c = c.NameFrom
	}
	return c
}

// renameInStar adds to a star's RENAME list, where the warehouse has one and allows it.
func (q *query) renameInStar(c *bind.Column, from, to name) (rename splice, possible bool) {
	star := starOf(c)
	replaced := c.Expr != nil
	if star == nil || star.End == star.Start || replaced || q.dialect != parse.DuckDB && q.dialect != parse.Snowflake {
		return rename, false
	}
	entry := from.sql(false) + q.keyword(" AS ") + to.sql(false)
	if len(star.Rename) == 0 {
		return q.after(c.Item.End, q.keyword(" RENAME (")+entry+")"), true
	}
	return insertion(star.Rename[0].Start, entry+", "), q.keyNear(star.Rename[0].Start, -1) == "("
}

// readsInputOfDefinition reports whether a reference, as in `SELECT amount ... ORDER BY amount`,
// can stay because it finds the same values in the input once the output has another name.
func (q *query) readsInputOfDefinition(ref *bind.Ref) bool {
	return ref.Column == q.defined && ref.Shadowed != nil && ref.Shadowed == q.defined.NameFrom &&
		len(q.defined.From) == 1 && isBare(q.defined)
}

// keepNames ends the rename in this query: each select item aliases the column to its old name.
func (q *query) keepNames() {
	outputs := slices.Clone(q.binding.Output.Columns)
	for _, source := range q.binding.Sources {
		outputs = append(outputs, source.Columns...)
	}
	for _, use := range q.binding.Implicit {
		outputs = append(outputs, use.Columns...)
	}
	for _, output := range outputs {
		var innermost *bind.Column
		for c := output; q.reached(c); c = q.nameSource(c) {
			if isBare(c) {
				innermost = c
			}
		}
		if innermost != nil {
			q.kept[innermost] = true
			q.naming = append(q.naming, q.after(innermost.Item.End, q.keyword(" AS ")+innermost.NamedBy.Text(q.text)))
		}
	}
	for _, output := range q.binding.Output.Columns {
		if c := selected(output); q.FollowStars && q.reached(c) {
			q.keepNameInStar(c)
		}
	}
}

func (q *query) keepNameInStar(c *bind.Column) {
	if rename, possible := q.renameInStar(c, q.to, q.from); possible {
		q.kept[c], q.naming = true, append(q.naming, rename)
		return
	}
	q.held[c] = true
	q.block(SelectStar, c.Item.Span, "this star cannot give the column its old name. List the columns")
}
