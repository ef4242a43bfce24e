package state

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// Part is a store whose plan is a part of this build's, kept under a key: what is decided while the build runs.
func (s Store) Part(key string) Store {
	s.Run += "/" + shortHash(key) + shortHash("/"+key)
	return s
}

// outcomesKey is the part of a plan that holds how each model and test has ended.
const outcomesKey = "outcomes"

// AddOutcome notes how a model or a test has ended, for the hooks that end the build.
func (s Store) AddOutcome(ctx context.Context, home schema.Relation, outcome model.Outcome) error {
	content, err := json.Marshal(outcome)
	if err != nil {
		return err
	}
	return s.Part(outcomesKey).insert(ctx, plans, home, []any{outcome.Ended.UnixMicro(), string(content)})
}

// Outcomes gives each model's and test's last outcome, by name.
func (s Store) Outcomes(ctx context.Context, home schema.Relation) (map[string]model.Outcome, error) {
	rows, err := adapters.Lookup(ctx, s.Conn, fmt.Sprintf("SELECT content FROM %s WHERE run_id = %s ORDER BY part",
		s.name(plans, home), s.text(s.Part(outcomesKey).Run)))
	outcomes := map[string]model.Outcome{}
	for _, row := range rows.Values {
		var outcome model.Outcome
		if err := json.Unmarshal([]byte(adapters.Text(row[0])), &outcome); err != nil {
			return nil, err
		}
		outcomes[outcome.Name] = outcome
	}
	return outcomes, err
}
