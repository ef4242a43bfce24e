package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
)

// sample is one run of a command.
type sample struct{ Seconds, CPUSeconds, PeakMB float64 }

// measurement is the runs of a command, fastest first.
type measurement []sample

// median is the slower of the two in the middle of an even number.
func (m measurement) median() sample { return m[len(m)/2] }

// results is all that a report is made from.
type results struct {
	path string

	Sizes        sizes
	Versions     map[string]string
	Measurements map[string]measurement
}

// work is what a command does, to how many models or rows.
type work struct {
	what string
	size int
}

func (w work) String() string { return fmt.Sprintf(w.what, grouped(w.size)) }

func (w work) by(tool string) string { return w.String() + ": " + tool }

// The kinds of work, as formats for their size.
const (
	compiling     = "Cold compile, %s models"
	firstBuild    = "First build, %s models"
	secondBuild   = "Second build, %s models"
	idling        = "Nothing changed, %s models"
	planning      = "Plan after one edit, %s models"
	renaming      = "Rename a column, %s rows"
	adding        = "Add a column, %s rows"
	duckDBDelta   = "Delta into %s rows, DuckDB"
	postgresDelta = "Delta into %s rows, PostgreSQL"
)

func (r *results) load() error {
	saved, err := os.ReadFile(r.path)
	if err != nil {
		return err
	}
	wanted := r.Sizes
	if err := json.Unmarshal(saved, r); err != nil {
		return fmt.Errorf("%s: %w", r.path, err)
	}
	if r.Sizes != wanted {
		return fmt.Errorf("%s was made with -models %d -rows %d", r.path, r.Sizes.Models, r.Sizes.Rows)
	}
	return nil
}

// A command runs again until it has taken this long in all, which gives the slow ones one run.
const enoughSeconds = 10

// measure calls once for each run, counted from 0, and saves what they took.
func (b *bench) measure(w work, t *tool, once func(run int) (sample, error)) error {
	delete(b.Measurements, w.by(t.name))
	var m measurement
	for spent := 0.0; len(m) < b.runs && spent < enoughSeconds; {
		taken, err := once(len(m))
		if err != nil {
			return fmt.Errorf("%s: %w", w, err)
		}
		m, spent = append(m, taken), spent+taken.Seconds
	}
	return b.save(w, t, m)
}

// measureInTurn gives each tool all its runs, one run of each at a time. A machine's
// speed drifts over minutes by more than a close ratio's margin.
func (b *bench) measureInTurn(w work, tools []*tool, once func(*tool) (sample, error)) (err error) {
	all := make([]measurement, len(tools))
	for range b.runs {
		for i, t := range tools {
			delete(b.Measurements, w.by(t.name))
			taken, err := once(t)
			if err != nil {
				return fmt.Errorf("%s: %s: %w", t.name, w, err)
			}
			all[i] = append(all[i], taken)
		}
	}
	for i, t := range tools {
		err = errors.Join(err, b.save(w, t, all[i]))
	}
	return err
}

func (b *bench) save(w work, t *tool, m measurement) error {
	slices.SortFunc(m, func(a, b sample) int { return cmp.Compare(a.Seconds, b.Seconds) })
	b.Measurements[w.by(t.name)] = m
	log.Printf("%s: %s, %s of CPU, %.0f MB", w.by(t.name), seconds(m.median().Seconds), seconds(m.median().CPUSeconds),
		m.median().PeakMB)
	encoded, err := json.MarshalIndent(b.results, "", "\t")
	if err != nil {
		return err
	}
	return os.WriteFile(b.path, encoded, 0o666)
}
