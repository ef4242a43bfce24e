package native

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/model"
)

const extentForms = "a time such as 3d, 6h or 30m, or a count for an integer cursor"

// ParseExtent reads a whole number with a unit of time (s, m, h, d or w), or with none as a count.
func ParseExtent(text string) (model.Extent, error) {
	if duration, ok := settings.ParseDuration(text); ok {
		return model.Extent{Duration: duration, Text: text}, nil
	}
	count, err := strconv.ParseUint(text, 10, 62)
	if err != nil {
		return model.Extent{}, fmt.Errorf("%q is not %s", text, extentForms)
	}
	return model.Extent{Count: int64(count), Text: text}, nil
}

func (d *draft) extent(name string) model.Extent {
	value, ok := d.Scalar(d.keys[name], extentForms)
	if !ok {
		return model.Extent{}
	}
	extent, err := ParseExtent(value.Text)
	if err != nil {
		d.Expected(d.keys[name], extentForms)
	}
	return extent
}

func (d *draft) readIncremental() {
	if !d.has("cursor") {
		for _, name := range []string{"cursor_grain", "cursor_inputs", "lookback"} {
			d.drop(name, diag.BadKeyCombination.Errorf("%s needs a cursor", name).
				WithHint("Add `cursor` with the column that orders the rows in time."))
		}
	}
	d.Cursor = d.column("cursor")
	d.readStrategy()
	d.CursorGrain = d.Choice(d.keys["cursor_grain"], "second", "minute", "hour", "day", "week", "month", "quarter", "year")
	d.Lookback = d.extent("lookback")
	d.readBatches()
	d.readReplay()
	d.NoRefill = d.Choice(d.keys["on_upstream_change"], "refill", "forward") == "forward"
}

func (d *draft) readStrategy() {
	if d.sets("replace_key") {
		for _, name := range []string{"unique_key", "incremental_strategy"} {
			if !d.sets(name) {
				delete(d.keys, name)
			}
		}
	}
	strategy := model.Strategy(d.Choice(d.keys["incremental_strategy"], string(model.DeleteInsert), string(model.Merge),
		string(model.Append)))
	d.Strategy, d.strategyUnknown = cmp.Or(strategy, model.DeleteInsert), strategy == "" && d.has("incremental_strategy")
	if d.Strategy != model.DeleteInsert {
		d.drop("replace_key", diag.BadKeyCombination.Errorf("replace_key does not go with incremental_strategy %s",
			d.Strategy).
			WithHint("Only delete_insert replaces groups of rows."))
	} else if d.has("unique_key") {
		d.drop("replace_key", diag.BadKeyCombination.Errorf("a model has unique_key or replace_key, not both").
			WithHint("unique_key names one row, and replace_key a group of rows that is replaced as a whole."))
	}
	d.UniqueKey, d.ReplaceKey = d.columnList("unique_key"), d.columnList("replace_key")
	if d.Strategy == model.Append {
		d.drop("lookback", diag.BadKeyCombination.
			Errorf("lookback does not go with incremental_strategy append, which would insert those rows again").
			WithHint("Remove lookback, or use delete_insert or merge."))
	}
}

func (d *draft) readBatches() {
	mode := d.Choice(d.keys["incremental_mode"], "single", "microbatch")
	switch {
	case mode == "" && d.has("incremental_mode"):
	case mode != "microbatch" || !d.has("cursor") && !d.sets("incremental_mode"):
		d.drop("batch_size", diag.BadKeyCombination.Errorf("batch_size needs incremental_mode microbatch").
			WithHint("Add that key, or remove this one."))
	case !d.has("cursor"):
		d.needs("incremental_mode", "the microbatch model "+d.Name+" needs a cursor",
			"Add `cursor` with the column that cuts the rows into batches.")
	case !d.has("batch_size"):
		d.needs("incremental_mode", "the microbatch model "+d.Name+" needs a batch_size",
			"Add batch_size with "+extentForms+".")
	default:
		if d.BatchSize = d.extent("batch_size"); d.BatchSize.IsZero() && d.BatchSize.Text != "" {
			d.Expected(d.keys["batch_size"], "more than zero")
		}
	}
}

func (d *draft) readReplay() {
	const what = "forward, full, or bounded- and a time or count, such as bounded-7d"
	value, ok := d.Scalar(d.keys["replay_on_change"], what)
	if !ok {
		return
	}
	method, span, _ := strings.Cut(value.Text, "-")
	extent, err := ParseExtent(span)
	switch {
	case value.Key() == "forward" || value.Key() == "full":
		d.Replay = &model.Replay{Full: value.Key() == "full"}
	case !strings.EqualFold(method, "bounded") || err != nil:
		d.Expected(d.keys["replay_on_change"], what)
	case !d.has("cursor"):
		d.drop("replay_on_change", diag.BadKeyCombination.Errorf("a bounded replay needs a cursor").
			WithHint("Add `cursor`, or use replay_on_change full."))
	default:
		d.Replay = &model.Replay{Bounded: extent}
	}
}

// readCursorInputs marks the inputs that the window filters.
func (d *draft) readCursorInputs(key header.Entry) {
	const what = "pairs of an input and its column, such as (raw_orders placed_at)"
	pairs := flatten(key.Value)
	if len(pairs) == 0 {
		d.Expected(key, what)
	}
	for _, pair := range pairs {
		if !pair.IsScalar() || pair.Value == nil || !pair.Value.IsScalar() || pair.Value.Value != nil {
			d.Expected(key, what)
			break
		}
		relation, column := key.With(pair), key.With(pair.Value)
		mention := Mention{Entry: column, Under: "cursor_inputs", Column: d.columnName(column)}
		var names []string
		found := false
		for i := range d.Query.Inputs {
			input := &d.Query.Inputs[i]
			names = append(names, input.Name)
			if !d.namesInput(pair, *input) {
				continue
			}
			if input.Cursor != "" && !d.isColumn(input.Cursor)(mention.Column) {
				d.Diags.Add(diag.KeySetTwice.Errorf("cursor_inputs gives %s two columns", pair.Text).At(relation.Pos()).
					WithHint("Keep one of the two."))
			}
			found, input.Cursor = true, mention.Column
			if input.Kind == model.ModelInput {
				mention.Model = input.Name
			}
		}
		if !found && !d.unresolved {
			d.Diags.Add(diag.UnknownReference.Errorf("cursor_inputs names %s, which the query does not read", pair.Text).
				At(relation.Pos()).
				WithHint("%s", suggest.Hint(pair.Text, names,
					"The query reads "+cmp.Or(strings.Join(names, ", "), "no table")+".")))
		}
		if d.mention(mention); mention.Model != "" {
			d.mention(Mention{Entry: relation, Kind: ModelMention, Under: "cursor_inputs", Model: mention.Model})
		}
	}
}

// namesInput accepts the input's name, its family's name, or the last parts of its relation.
func (d *draft) namesInput(name *header.Node, input model.Input) bool {
	if strings.EqualFold(name.Text, input.Name) {
		return true
	}
	if input.Kind == model.ModelInput && slices.Contains(d.loader.Versions(name.Text), d.loader.Find(input.Name)) {
		return true
	}
	if slices.ContainsFunc(d.Query.Inputs, func(other model.Input) bool { return strings.EqualFold(name.Text, other.Name) }) {
		return false
	}
	written, parts := name.Path(), input.Relation.Parts()
	for i := 1; i <= len(written); i++ {
		if i > len(parts) || !strings.EqualFold(written[len(written)-i].Name, parts[len(parts)-i]) {
			return false
		}
	}
	return true
}

// flatten gives a value's items, and takes YAML's list of one-key mappings for a group.
func flatten(value *header.Node) []*header.Node {
	if value == nil {
		return nil
	}
	var items []*header.Node
	for _, item := range value.Elements() {
		if item.Kind == header.Group {
			items = append(items, item.Items...)
		} else {
			items = append(items, item)
		}
	}
	return items
}
