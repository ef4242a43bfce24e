package dbt

import (
	"context"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/model"
)

func (t templates) unitTest(_ context.Context, n *manifest.Node, _ model.Run) (model.TestQuery, error) {
	return model.TestQuery{}, diag.NotBuildable.Errorf("%s is a unit test, which moult cannot run", n.Name).At(n.Pos).
		WithHint("Leave it out with --exclude-resource-type unit_test.")
}
