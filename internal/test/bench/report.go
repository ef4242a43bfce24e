package main

import (
	"cmp"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// target bounds the ratio of moult's time for some work to the fastest of other times.
type target struct {
	work work
	// by is the tool that is judged, if that is not moult on a native project.
	by      string
	against work
	tools   []string
	// One of these is set: moult is so many times faster, or takes at most so many times as long.
	faster, atMost float64
}

// manyModelsMB bounds the memory for compiling the larger project.
const manyModelsMB = 400

func targets(s sizes) []target {
	first, second, compile := work{firstBuild, s.Models}, work{secondBuild, s.Models}, work{compiling, s.Models}
	idle, rename, compileMany := work{idling, s.Models}, work{renaming, s.Rows}, work{compiling, s.manyModels()}
	itself := []string{moult}
	return []target{
		{work: first, against: first, tools: []string{bare}, atMost: 1.1},
		{work: first, against: first, tools: []string{dbt1}, faster: 5},
		{work: second, against: second, tools: []string{dbt1}, faster: 6},
		{work: idle, against: idle, tools: peers, faster: 10},
		{work: work{planning, s.Models}, against: idle, tools: peers, faster: 10},
		{work: compile, against: compile, tools: []string{dbt1}, faster: 30},
		{work: compile, against: compile, tools: peers, faster: 1},
		{work: compile, by: moultOnDbt, against: compile, tools: []string{dbt1}, faster: 30},
		{work: first, by: moultOnDbt, against: first, tools: []string{dbt1}, faster: 3.5},
		{work: second, by: moultOnDbt, against: second, tools: []string{dbt1}, faster: 3.5},
		{work: compileMany, against: work{firstBuild, s.halfModels()}, tools: []string{bare}, faster: 3},
		{work: compileMany, against: compile, tools: itself, atMost: 12},
		{work: work{firstBuild, s.manyModels()}, against: first, tools: itself, atMost: 12},
		{work: rename, against: rename, tools: []string{dbt1}, faster: 10},
		{work: work{duckDBDelta, s.Rows}, against: work{duckDBDelta, s.fewerRows()}, tools: itself, atMost: 2},
		{work: work{postgresDelta, s.Rows}, against: work{postgresDelta, s.fewerRows()}, tools: itself, atMost: 2},
		{work: work{renaming, s.moreRows()}, against: work{renaming, fewestRows}, tools: itself, atMost: 1.5},
		{work: work{adding, s.moreRows()}, against: work{adding, fewestRows}, tools: itself, atMost: 1.5},
	}
}

// judge gives a target's row of the report.
func (r *results) judge(t target) []string {
	wanted := fmt.Sprintf("at most %g×", t.atMost)
	if t.faster == 1 {
		wanted = "faster"
	} else if t.faster > 0 {
		wanted = fmt.Sprintf("%g× faster", t.faster)
	}
	var rival string
	var theirs float64
	var missing []string
	for _, name := range t.tools {
		if m := r.Measurements[t.against.by(name)]; m == nil {
			missing = append(missing, name)
		} else if rival == "" || m.median().Seconds < theirs {
			rival, theirs = name, m.median().Seconds
		}
	}
	own, label := r.Measurements[t.work.by(cmp.Or(t.by, moult))], t.work.String()
	if t.by == moultOnDbt {
		label += ", dbt form"
	}
	if own == nil || rival == "" {
		return []string{label, "", "", "", wanted, "not measured"}
	}
	ours := own.median().Seconds
	ratio, met := fmt.Sprintf("%.2f×", ours/theirs), ours <= t.atMost*theirs
	if t.faster > 0 {
		ratio, met = fmt.Sprintf("%.1f× faster", theirs/ours), theirs >= t.faster*ours
		if ours > theirs {
			ratio = fmt.Sprintf("%.1f× slower", ours/theirs)
		}
	}
	if t.against != t.work {
		rival += ", " + strings.ToLower(t.against.String()[:1]) + t.against.String()[1:]
	}
	verdict := yesOrNo(met)
	if len(missing) > 0 {
		verdict += ", without " + strings.Join(missing, ", ")
	}
	return []string{label, seconds(ours), rival + ": " + seconds(theirs), ratio, wanted, verdict}
}

func yesOrNo(met bool) string {
	if met {
		return "yes"
	}
	return "**no**"
}

// report is Markdown, as docs/performance.md has it.
func (r *results) report() string {
	var judged, measured, versions [][]string
	for _, t := range targets(r.Sizes) {
		judged = append(judged, r.judge(t))
	}
	compileMany := work{compiling, r.Sizes.manyModels()}
	memory := []string{compileMany.String() + ", memory", "", "", "", fmt.Sprint("at most ", manyModelsMB, " MB"),
		"not measured"}
	if m := r.Measurements[compileMany.by(moult)]; m != nil && m.median().PeakMB > 0 {
		memory[1], memory[5] = fmt.Sprintf("%.0f MB", m.median().PeakMB), yesOrNo(m.median().PeakMB <= manyModelsMB)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Measurements)) {
		m, spread := r.Measurements[name], ""
		if len(m) > 1 {
			spread = fmt.Sprintf(", from %s to %s", seconds(m[0].Seconds), seconds(m[len(m)-1].Seconds))
		}
		measured = append(measured, []string{
			name, seconds(m.median().Seconds), seconds(m.median().CPUSeconds),
			fmt.Sprintf("%.0f MB", m.median().PeakMB), fmt.Sprint(len(m), spread),
		})
	}
	for _, name := range slices.Sorted(maps.Keys(r.Versions)) {
		versions = append(versions, []string{name, r.Versions[name]})
	}
	return fmt.Sprintf("%d cores, %s/%s\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH) +
		markdown([]string{"Tool", "Version"}, versions) +
		markdown([]string{"Work", "Time", "CPU time", "Peak memory", "Runs"}, measured) +
		markdown([]string{"Work", "moult", "Against", "Ratio", "Target", "Met"}, append(judged, memory))
}

func markdown(head []string, rows [][]string) string {
	line := func(cells []string) string { return "| " + strings.Join(cells, " | ") + " |\n" }
	text := "\n" + line(head) + strings.Repeat("|---", len(head)) + "|\n"
	for _, row := range rows {
		text += line(row)
	}
	return text
}

func seconds(s float64) string {
	if s < 10 {
		return fmt.Sprintf("%.2f s", s)
	}
	return fmt.Sprintf("%.1f s", s)
}

func grouped(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}
