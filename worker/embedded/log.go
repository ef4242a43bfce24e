package embedded

import (
	"fmt"
	"os"

	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/log/tag"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/worker"
)

// openLog keeps the errors of this one run of the server.
func openLog(path string, disk *diskWatch) (log.Logger, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return &fileLog{Logger: log.NewNoopLogger(), file: file, disk: disk}, nil
}

type fileLog struct {
	log.Logger
	file *os.File
	disk *diskWatch
}

func (l *fileLog) Error(message string, tags ...tag.Tag) {
	for _, t := range tags {
		message += fmt.Sprintf(" %s=%v", t.Key(), t.Value())
	}
	l.disk.observe(message)
	_, _ = fmt.Fprintln(l.file, message)
}

func (l *fileLog) Fatal(message string, tags ...tag.Tag) {
	l.Error(message, tags...)
	if l.disk.full.Err() != nil {
		message = worker.ErrDiskFull.Error()
	}
	fmt.Fprintf(os.Stderr, "error %s: the embedded Temporal server stopped: %s\n  hint: See %s.\n", diag.LocalServer,
		message, l.file.Name())
	os.Exit(1)
}
