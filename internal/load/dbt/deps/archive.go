package deps

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"
)

const (
	fetchTimeout  = 5 * time.Minute
	fetchAttempts = 3

	maxArchiveBytes   = 2 << 30
	maxArchiveEntries = 200_000
)

var errNotFound = errors.New("the server has no such file")

// fetch gives the body of a URL to read. Its error does not quote the URL.
func fetch(ctx context.Context, address string, read func(body io.Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return errors.New("the address is not an http or https URL")
	}
	response, err := http.DefaultClient.Do(request)
	for attempt := 1; attempt < fetchAttempts && (err != nil || response.StatusCode >= 500); attempt++ {
		if err == nil {
			_ = response.Body.Close()
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Duration(attempt) * 250 * time.Millisecond):
		}
		response, err = http.DefaultClient.Do(request)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	} else if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	switch response.StatusCode {
	case http.StatusOK:
		return read(response.Body)
	case http.StatusNotFound:
		return errNotFound
	}
	return fmt.Errorf("the server answers %s", response.Status)
}

// download unpacks an archive into the scratch folder, and gives the folder of the project in it.
func (in *installer) download(ctx context.Context, s spec, address string) (string, error) {
	folder, err := os.MkdirTemp(in.scratch, "")
	if err == nil {
		folder = filepath.Join(folder, "files")
		err = fetch(ctx, address, func(body io.Reader) error { return unpack(body, folder) })
	}
	if err != nil {
		return "", s.unavailable("cannot download %s: %v", s.source, err)
	}
	// An archive of a repository has everything in one folder.
	if entries, _ := os.ReadDir(folder); len(entries) == 1 && entries[0].IsDir() {
		folder = filepath.Join(folder, entries[0].Name())
	}
	return folder, nil
}

// unpack writes through an os.Root, so that neither a name nor a link leads out of the folder.
func unpack(body io.Reader, folder string) error {
	buffered := bufio.NewReader(body)
	body = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		var err error
		if body, err = gzip.NewReader(buffered); err != nil {
			return err
		}
	}
	if err := os.Mkdir(folder, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	archive, left := tar.NewReader(body), int64(maxArchiveBytes)
	for count := 1; ; count++ {
		entry, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			// The checksum comes last.
			_, err = io.Copy(io.Discard, io.LimitReader(body, left))
			return err
		case err != nil:
			return fmt.Errorf("it is not a whole tar archive: %w", err)
		case entry.Size > left || count > maxArchiveEntries:
			return fmt.Errorf("it holds over %d GiB or %d files", maxArchiveBytes>>30, maxArchiveEntries)
		}
		left -= entry.Size
		if err := unpackEntry(root, entry, archive); err != nil {
			return err
		}
	}
}

func unpackEntry(root *os.Root, entry *tar.Header, content io.Reader) error {
	name := filepath.Clean(filepath.FromSlash(entry.Name))
	if entry.Typeflag == tar.TypeXGlobalHeader {
		return nil
	} else if !filepath.IsLocal(name) {
		return fmt.Errorf("its entry %q lies outside the package", entry.Name)
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	switch entry.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(name, 0o777)
	case tar.TypeSymlink:
		// Repositories do hold links to their authors' own folders, which no build needs.
		if filepath.IsAbs(entry.Linkname) || !filepath.IsLocal(filepath.Join(filepath.Dir(name), entry.Linkname)) {
			return nil
		}
		return root.Symlink(entry.Linkname, name)
	case tar.TypeLink:
		return root.Link(filepath.FromSlash(entry.Linkname), name)
	case tar.TypeReg:
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666|os.FileMode(entry.Mode)&0o111)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	}
	return fmt.Errorf("its entry %q is not a file, a folder or a link", entry.Name)
}
