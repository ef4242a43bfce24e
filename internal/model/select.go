package model

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
)

var selectorMethods = []string{"tag", "path", "source", "state"}

// Select gives the models that include picks and exclude does not, parents
// first. With no include it picks all. It calls modified only for state:modified,
// and at most once a model. Its own errors are diag.Diagnostics.
func (p *Project) Select(include, exclude []string, modified func(*Model) (bool, error)) ([]*Model, error) {
	s := selection{Project: p, modified: modified}
	included, err := s.union(include)
	if err != nil {
		return nil, err
	}
	excluded, err := s.union(exclude)
	if err != nil {
		return nil, err
	}
	var models []*Model
	for i, model := range p.Models {
		if (len(include) == 0 || included[i]) && !excluded[i] {
			models = append(models, model)
		}
	}
	return models, nil
}

type selection struct {
	*Project
	modified func(*Model) (bool, error)
	// changed holds modified's answers, once it was asked.
	changed []int
}

func (s *selection) union(selectors []string) ([]bool, error) {
	picked := make([]bool, len(s.Models))
	// A name with a plus or a colon in it is a name first.
	selectors = slices.DeleteFunc(slices.Clone(selectors), func(name string) bool {
		i, isName := s.index[name]
		if isName {
			picked[i] = true
		}
		return isName
	})
	groups, err := parseSelectors(selectors, s.names())
	if err != nil {
		return nil, err
	}
	for _, terms := range groups {
		votes := make([]int, len(s.Models))
		for _, term := range terms {
			if err := s.vote(term, votes); err != nil {
				return nil, err
			}
		}
		for i, count := range votes {
			picked[i] = picked[i] || count == len(terms)
		}
	}
	return picked, nil
}

func (s *selection) vote(term selector, votes []int) error {
	matches, err := s.match(term)
	if err != nil {
		return err
	}
	above, below := s.parents.Reach(term.Ancestors, matches...), s.readers.Reach(term.Descendants, matches...)
	for i := range votes {
		if above[i] || below[i] {
			votes[i]++
		}
	}
	return nil
}

// names tells the parser which spaces and commas are a part of a name, a tag or a path.
func (s *selection) names() termNames {
	most := 0
	for _, m := range s.Models {
		most = max(most, countSeparators(s.Settings.Root)+countSeparators(m.Path), countSeparators(m.Name))
		for _, tag := range m.Tags {
			most = max(most, countSeparators(tag))
		}
	}
	for _, source := range s.Sources {
		most = max(most, countSeparators(source.Name))
	}
	return termNames{MostSeparators: most, Exists: func(term selector) bool { return s.find(term) != nil }}
}

// method is the term's own, or path for a value that looks like one.
func (s *selection) method(term selector) string {
	isFile := slices.Contains([]string{".sql", ".csv", ".tsv"}, fold(path.Ext(term.Value))) && s.Find(term.Value) == nil
	if term.Method == "" && (isFile || strings.ContainsAny(term.Value, `/\`)) {
		return "path"
	}
	return term.Method
}

func (s *selection) match(term selector) ([]int, error) {
	if term.Method == "state" && strings.EqualFold(term.Value, "modified") {
		return s.modifiedModels()
	}
	if matches := s.find(term); matches != nil {
		return matches, nil
	}
	if s.method(term) == "" && s.Find(term.Value) != nil {
		_, err := s.Lookup(term.Value)
		return nil, err
	}
	return nil, diag.BadSelector.Errorf("the selector %s matches no model", term.Text).WithHint("%s", s.hint(term))
}

// find gives the models that a term matches by what the project's files say.
func (s *selection) find(term selector) []int {
	value := term.Value
	switch s.method(term) {
	case "":
		return s.where(func(m *Model) bool {
			return glob(value, m.Name) || m.Version != nil && (m.Version.Latest || term.Descendants > 0) &&
				glob(value, m.Version.Family)
		})
	case "tag":
		return s.where(func(m *Model) bool {
			return slices.ContainsFunc(m.Tags, func(tag string) bool { return glob(value, tag) })
		})
	case "path":
		return s.below(value)
	case "source":
		return s.where(func(m *Model) bool {
			return slices.ContainsFunc(m.Query.Inputs, func(input Input) bool {
				return input.Kind == SourceInput && glob(value, input.Name)
			})
		})
	}
	return nil
}

// hint says what may be meant by a term that matches nothing.
func (s *selection) hint(term selector) string {
	switch s.method(term) {
	case "":
		if name, found := strings.CutPrefix(term.Value, "@"); found {
			return "There is no @ operator. +" + name + "+ selects a model with its ancestors and descendants."
		}
		return s.ModelHint(term.Value)
	case "tag":
		var tags []string
		for _, m := range s.Models {
			tags = append(tags, m.Tags...)
		}
		slices.Sort(tags)
		return suggest.Hint(term.Value, slices.Compact(tags), "No enabled model has that tag.")
	case "path":
		return "A path names a file or a folder, from the project's root."
	case "source":
		return suggest.Hint(term.Value, s.SourceNames(), "No enabled model reads such a source.")
	case "state":
		return "Did you mean state:modified?"
	}
	return suggest.Hint(term.Method, selectorMethods, "Before a colon stands "+suggest.Choices(selectorMethods)+".")
}

func (s *selection) where(matches func(*Model) bool) []int {
	var found []int
	for i, model := range s.Models {
		if matches(model) {
			found = append(found, i)
		}
	}
	return found
}

// below finds the models whose file, or a folder above it, matches a path.
func (s *selection) below(pattern string) []int {
	if relative, err := filepath.Rel(s.Settings.Root, pattern); err == nil {
		pattern = relative
	}
	pattern = path.Clean(strings.ReplaceAll(pattern, `\`, "/"))
	return s.where(func(m *Model) bool {
		for name := m.Path; ; name = path.Dir(name) {
			if glob(pattern, name) {
				return true
			} else if name == path.Dir(name) {
				return false
			}
		}
	})
}

func (s *selection) modifiedModels() ([]int, error) {
	if s.changed != nil {
		return s.changed, nil
	}
	if s.modified == nil {
		return nil, diag.BadSelector.Errorf("state:modified needs the warehouse, and this command does not connect").
			WithHint("Pass it the names that `moult ls state:modified` prints.")
	}
	changed := []int{}
	for i, model := range s.Models {
		if differs, err := s.modified(model); err != nil {
			return nil, err
		} else if differs {
			changed = append(changed, i)
		}
	}
	s.changed = changed
	return changed, nil
}

// glob ignores case, and takes a pattern that is malformed for plain text.
func glob(pattern, name string) bool {
	if strings.EqualFold(pattern, name) {
		return true
	}
	if !strings.ContainsAny(pattern, "*?[") {
		return false
	}
	matched, _ := doublestar.Match(fold(pattern), fold(name))
	return matched
}

// SourceNames gives the candidates for a misspelt source.
func (p *Project) SourceNames() []string {
	if !p.MayGuess(len(p.Sources)) {
		return nil
	}
	names := make([]string, len(p.Sources))
	for i, source := range p.Sources {
		names[i] = source.Name
	}
	return names
}
