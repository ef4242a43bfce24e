package e2e

import (
	"testing"
	"time"
)

// A whole command, with the start and the stop of its server.
func BenchmarkBuildWithNothingToDo(b *testing.B) {
	s := newSite(b, `
-- models/a.sql --
MODEL (materialized view); SELECT 1 AS n
-- models/b.sql --
MODEL (materialized view); SELECT n FROM a
-- models/c.sql --
MODEL (materialized view); SELECT n FROM b
`)
	s.run(0, "build")
	for b.Loop() {
		s.run(0, "build").says("3 unchanged")
	}
}

// From the start of the command that resumes a killed build to that build's end.
func BenchmarkResumeAfterAKill(b *testing.B) {
	var resuming time.Duration
	for b.Loop() {
		s, id := killedBuild(b)
		began := time.Now()
		s.run(0, "build").says("resuming build " + id)
		resuming += time.Since(began)
	}
	b.ReportMetric(float64(resuming.Nanoseconds())/float64(b.N), "ns/op")
}
