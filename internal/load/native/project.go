// Package native compiles the files of a project in moult's own format into models. It needs no warehouse.
package native

import (
	"slices"
	"strings"
	"sync"

	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// Project is a compiled project, for one target.
type Project struct {
	*model.Project
	Config *settings.Config
	// Files holds the model, YAML and schema files that were read, by path.
	Files []*textfile.File

	syntax parse.Dialect
	// elsewhere holds where other targets store the models, by schema and name, once a query needs it.
	elsewhere     map[schema.Relation][]storedElsewhere
	elsewhereOnce sync.Once
	// unread holds, in lower case, the text of each YAML or schema file that is broken.
	unread []string
}

// mayBeUnread reports whether a broken file may declare a name, which is then not reported as unknown.
func (p *Project) mayBeUnread(name string) bool {
	return slices.ContainsFunc(p.unread, func(text string) bool { return strings.Contains(text, fold(name)) })
}

// fold is the form in which the project's own names are compared.
func fold(name string) string { return strings.ToLower(name) }

func (p *Project) spell(id parse.Ident) string { return p.syntax.Stored(id.Name, id.Quoted) }

// spellName reads a key that names one thing in the warehouse, and is "" if it is not set.
func (p *Project) spellName(r *header.Reader, key header.Entry) string {
	if r.Word(key) == "" {
		return ""
	}
	return p.spell(key.Value.Ident())
}

func (p *Project) quoted(r schema.Relation) string { return p.Config.Adapter.Dialect.Name(r) }
