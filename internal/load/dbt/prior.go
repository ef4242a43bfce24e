package dbt

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/parallel"
	"github.com/moult/moult/internal/load/dbt/artifact"
	"github.com/moult/moult/internal/model"
)

// keptState is where dbt's last artifacts are kept, once moult is about to write its own over them.
const keptState = ".moult/dbt-state"

// readPriorBuilds tells each model what dbt last built it from, as far as dbt's artifacts say.
func (p *Project) readPriorBuilds() diag.List {
	dir := p.abs(keptState)
	for _, candidate := range []string{p.Flags.State, p.TargetDir()} {
		if candidate != "" && isDbts(p.abs(candidate)) {
			dir = p.abs(candidate)
		}
	}
	state, err := artifact.ReadState(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return diag.List{diag.UnreadableFile.Noticef("dbt's last run cannot be read, so no rename is found from it: %v", err)}
	}
	parallel.Each(p.Models, func(m *model.Model) { m.Prior = p.priorBuild(state, m) })
	return nil
}

func (p *Project) priorBuild(state *artifact.State, m *model.Model) *model.PriorBuild {
	n := p.Node(m)
	was := state.Nodes[n.UniqueID]
	if was == nil || was.Database != n.Database || was.Schema != n.Schema || was.Alias != n.Alias {
		return nil
	}
	prior := &model.PriorBuild{At: state.GeneratedAt}
	if run := state.Run; run != nil && run.InvocationID == state.InvocationID &&
		slices.Contains([]string{"build", "run", "seed", "snapshot", "retry"}, textAt(run.Args, "which")) {
		result, ran := run.Results[n.UniqueID]
		if ran && result.Status != artifact.Success {
			return nil
		}
		if prior.Certain = ran; ran {
			prior.At = result.CompletedAt
		}
	}
	// A manifest that was only parsed may call a table what is still an incremental model's history.
	if kind := model.Materialization(was.Materialized); slices.Contains(builtInKinds, was.Materialized) &&
		(prior.Certain || (kind == m.Materialized && kind != model.Table && kind != model.Seed)) {
		prior.Materialized = kind
	}
	if was.CompiledSQL != "" {
		then := *n
		then.DependsOn = slices.Concat(was.DependsOn, n.DependsOn)
		prior.Query = p.newCutter(&then, was.CompiledSQL, model.SourceMap{}).cut()
	}
	return prior
}

// isDbts reports whether a folder has a manifest that dbt wrote. Its metadata comes first.
func isDbts(dir string) bool {
	file, err := os.Open(filepath.Join(dir, artifact.ManifestFile))
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // nothing was written
	head, _ := io.ReadAll(io.LimitReader(file, 16<<10))
	return len(head) > 0 && !bytes.Contains(head, []byte(`"MOULT_VERSION"`))
}

// keepDbtsState copies what dbt left in target/, before any of it is written over.
func (p *Project) keepDbtsState() error {
	from, to := p.TargetDir(), p.abs(keptState)
	if !isDbts(from) {
		return nil
	}
	if err := errors.Join(os.RemoveAll(to), os.MkdirAll(to, 0o700)); err != nil {
		return err
	}
	if err := os.CopyFS(filepath.Join(to, "compiled"), os.DirFS(filepath.Join(from, "compiled"))); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, name := range []string{artifact.RunResultsFile, artifact.ManifestFile} {
		content, err := os.ReadFile(filepath.Join(from, name))
		if err == nil {
			err = os.WriteFile(filepath.Join(to, name), content, 0o600)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// forgetDbtsState removes the kept artifacts, once moult has built every model.
func (p *Project) forgetDbtsState(built map[string]Result) error {
	if slices.ContainsFunc(p.Models, func(m *model.Model) bool { return built[m.Name].Verdict != model.Succeeded }) {
		return nil
	}
	return os.RemoveAll(p.abs(keptState))
}
