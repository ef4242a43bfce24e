package deps

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	commitName = regexp.MustCompile(`^[0-9a-fA-F]{4,64}$`)
	// repositoryVariable matches what a git hook that runs moult would point at the project's own repository.
	repositoryVariable = regexp.MustCompile(`^GIT_(DIR|WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|COMMON_DIR|PREFIX)=`)
)

// checkOut puts a revision's files into the scratch folder. They get no .git, whose settings would hold the URL.
func (in *installer) checkOut(ctx context.Context, p *pin) error {
	revision := cmp.Or(p.text("revision"), "HEAD")
	if strings.HasPrefix(revision, "-") || strings.ContainsAny(revision, ": *") {
		return p.unavailable("%q is not the name of a tag, a branch or a commit", revision)
	}
	folder, err := os.MkdirTemp(in.scratch, "")
	if err != nil {
		return err
	}
	files := filepath.Join(folder, "files")
	if err := os.Mkdir(files, 0o777); err != nil {
		return err
	}
	run := func(args ...string) (string, error) {
		return in.git(ctx, append([]string{"--git-dir", filepath.Join(folder, "git"), "--work-tree", files}, args...))
	}
	fetched := "FETCH_HEAD"
	if _, err = run("init", "--quiet"); err == nil {
		_, err = run("fetch", "--quiet", "--depth", "1", "--", p.source, revision)
	}
	if err != nil && (commitName.MatchString(revision) || strings.Contains(err.Error(), "shallow")) {
		// Not every server gives out a single commit, and none by a short name.
		fetched = revision
		_, err = run("fetch", "--quiet", "--update-head-ok", "--", p.source, "+refs/heads/*:refs/heads/*",
			"+refs/tags/*:refs/tags/*", "+HEAD:refs/remotes/origin/HEAD")
		if revision == "HEAD" {
			fetched = "refs/remotes/origin/HEAD"
		}
	}
	if err == nil {
		p.version, err = run("rev-parse", "--verify", fetched+"^{commit}")
	}
	if err == nil {
		_, err = run("checkout", "--quiet", "--force", "--detach", p.version)
	}
	if err != nil {
		return p.unavailable("cannot get the revision %s of %s: %v", revision, p.source, err).
			WithHint("Check the URL and the revision, and that git is installed and may read the repository.")
	}
	if p.folder = realPath(filepath.Join(files, p.text("subdirectory"))); !contains(files, p.folder) {
		return p.unavailable("the subdirectory of %s is a link that leads out of the repository", p.source)
	}
	if slices.Contains([]string{"HEAD", "main", "master"}, revision) && p.text("warn-unpinned") != "False" {
		p.notes = append(p.notes,
			"Warning: "+p.source+" follows "+revision+", which moves. Give a tag as its revision.")
	}
	return nil
}

func (in *installer) git(ctx context.Context, args []string) (string, error) {
	command := exec.CommandContext(ctx, "git", args...)
	var complaint bytes.Buffer
	command.Dir, command.Stderr, command.WaitDelay = in.Root, &complaint, time.Second
	command.Env = slices.DeleteFunc(command.Environ(), repositoryVariable.MatchString)
	output, err := command.Output()
	if err != nil && complaint.Len() > 0 {
		first, _, _ := strings.Cut(strings.TrimSpace(complaint.String()), "\n")
		err = errors.New(strings.TrimPrefix(first, "fatal: "))
	}
	return strings.TrimSpace(string(output)), err
}
