package starter

import (
	"context"

	"github.com/moult/moult/internal/base/filetx"
	"github.com/moult/moult/internal/ide/lineage"
	"github.com/moult/moult/internal/ide/refactor"
)

// writeFiles makes all the changes or none, after asking unless yes is set. It reports whether it made them.
func (c *cli) writeFiles(ctx context.Context, changes []filetx.Change, dryRun, yes bool) (bool, error) {
	if err := filetx.Check(c.root, changes); err != nil {
		return false, err
	}
	if dryRun {
		c.printf("--dry-run: nothing written.\n")
		return false, nil
	}
	if !yes {
		if err := c.confirm(ctx, "Write these edits?", "--yes"); err != nil {
			return false, err
		}
	}
	writer, err := filetx.Lock(ctx, c.root)
	if err != nil {
		return false, err
	}
	defer writer.Close()
	c.report(writer.Undone...)
	err = writer.Apply(changes)
	return err == nil, err
}

// openDbt prepares the edits of a loaded dbt project.
func (c *cli) openDbt(ctx context.Context, p *project, warehouse *lineage.Warehouse) *refactor.Dbt {
	request, _ := c.dbtRequest()
	return refactor.OpenDbt(ctx, p.dbt, request, lineage.Options{Stored: warehouse.Columns, Catalog: warehouse})
}
