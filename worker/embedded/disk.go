package embedded

import (
	"context"
	"errors"
	"regexp"

	"go.temporal.io/api/serviceerror"
	"google.golang.org/grpc"

	"github.com/moult/moult/worker"
)

// noSpace matches SQLite's words, which Temporal passes on only as text. The codes
// are those of a write that a quota refused, and of shared memory that cannot grow.
var noSpace = regexp.MustCompile(`database or disk is full|disk I/O error \((778|4874)\)|no space left on device`)

// diskWatch ends the server's service once its file cannot grow. Temporal itself
// would try each write again for ever, and tell no client.
type diskWatch struct {
	full     context.Context
	markFull context.CancelFunc
}

func newDiskWatch() *diskWatch {
	d := &diskWatch{}
	d.full, d.markFull = context.WithCancel(context.Background())
	return d
}

// observe reads one of the server's errors.
func (d *diskWatch) observe(message string) {
	if noSpace.MatchString(message) {
		d.markFull()
	}
}

// intercept answers every call with the cause, also a long poll that is under way.
func (d *diskWatch) intercept(
	ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler,
) (reply any, err error) {
	if d.full.Err() == nil {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(d.full, cancel)()
		if reply, err = handle(ctx, request); err != nil {
			d.observe(err.Error())
		}
	}
	if d.full.Err() != nil {
		return nil, serviceerror.NewFailedPrecondition(worker.ErrDiskFull.Error())
	}
	return reply, err
}

// namingFullDisk makes an error that a full disk caused say so.
func namingFullDisk(err error) error {
	if err != nil && noSpace.MatchString(err.Error()) {
		return errors.Join(worker.ErrDiskFull, err)
	}
	return err
}
