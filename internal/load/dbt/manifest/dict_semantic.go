package manifest

import (
	"strconv"
	"strings"

	"github.com/moult/moult/internal/load/jinja"
)

// shape turns a value of the semantic layer from its form in YAML, with shorthands, into its form in manifest.json.
type shape func(jinja.Value) jinja.Value

var (
	measureInput = record("name filter alias join_to_timespine fill_nulls_with",
		shapes{"filter": whereFilters, "join_to_timespine": defaulting(false)})
	metricInput = record("name filter alias offset_window offset_to_grain",
		shapes{"filter": whereFilters, "offset_window": window})
	cumulativeParams = record("window grain_to_date period_agg metric",
		shapes{"window": window, "period_agg": defaulting("first"), "metric": metricInput})
	elementConfig = always(record("meta", shapes{"meta": func(v jinja.Value) jinja.Value {
		return orDefault(v, &jinja.Dict{})
	}}))
)

type shapes map[string]shape

var semanticShapes = map[ResourceType]shapes{
	Metric: {"filter": whereFilters, "type": lower, "type_params": always(record(
		"measure input_measures numerator denominator expr window grain_to_date metrics conversion_type_params "+
			"cumulative_type_params metric_aggregation_params",
		shapes{
			"measure": measureInput, "input_measures": each(measureInput), "numerator": metricInput,
			"denominator": metricInput, "expr": printed, "window": window, "metrics": each(metricInput),
			"conversion_type_params": record(
				"entity base_measure conversion_measure calculation window constant_properties",
				shapes{"base_measure": measureInput, "conversion_measure": measureInput,
					"calculation": defaulting("conversion_rate"), "window": window}),
			"cumulative_type_params": cumulativeParams,
		}))},
	SemanticModel: {
		"entities": each(record("name type description label role expr config",
			shapes{"type": lower, "config": elementConfig})),
		"measures": each(record("name agg description label create_metric expr agg_params non_additive_dimension "+
			"agg_time_dimension config", shapes{
			"agg": lower, "create_metric": defaulting(false), "expr": printed, "config": elementConfig,
			"agg_params": record("percentile use_discrete_percentile use_approximate_percentile",
				shapes{"use_discrete_percentile": defaulting(false), "use_approximate_percentile": defaulting(false)}),
			"non_additive_dimension": record("name window_choice window_groupings",
				shapes{"window_choice": lower, "window_groupings": each(printed)}),
		})),
		"dimensions": each(record("name type description label is_partition type_params expr metadata config", shapes{
			"type": lower, "is_partition": defaulting(false), "expr": printed, "config": elementConfig,
			"type_params": record("time_granularity validity_params", shapes{"time_granularity": lower,
				"validity_params": record("is_start is_end",
					shapes{"is_start": defaulting(false), "is_end": defaulting(false)})}),
		})),
	},
	SavedQuery: {
		"query_params": always(record("metrics group_by where order_by limit", shapes{
			"metrics": each(printed), "group_by": each(printed), "where": whereFilters, "order_by": each(printed)})),
		"exports": each(export),
	},
}

// normalized is a value of Extra as manifest.json has it.
func (n *Node) normalized(key string, v jinja.Value) jinja.Value {
	if reshape := semanticShapes[n.Type][key]; reshape != nil {
		v = reshape(v)
	}
	if params, ok := v.(*jinja.Dict); ok && n.Type == Metric && key == "type_params" {
		isCumulative := strings.EqualFold(Text(Lookup(n.Extra, "type")), "cumulative")
		if isCumulative && Lookup(params, "cumulative_type_params") == nil {
			params.Set("cumulative_type_params", cumulativeParams(Lookup(n.Extra, key)))
		}
	}
	return v
}

// record keeps exactly the given keys. A bare string stands for the first.
func record(keys string, members shapes) shape {
	names := strings.Fields(keys)
	return func(v jinja.Value) jinja.Value {
		if v == nil {
			return nil
		}
		if _, ok := v.(*jinja.Dict); !ok {
			v = NewDict(names[0], v)
		}
		d := &jinja.Dict{}
		for _, name := range names {
			value := Lookup(v, name)
			if reshape := members[name]; reshape != nil {
				value = reshape(value)
			}
			d.Set(name, value)
		}
		return d
	}
}

func always(reshape shape) shape {
	return func(v jinja.Value) jinja.Value { return reshape(orDefault(v, &jinja.Dict{})) }
}

func each(reshape shape) shape {
	return func(v jinja.Value) jinja.Value {
		list := jinja.NewList()
		for _, item := range Elements(v) {
			list.Append(reshape(item))
		}
		return list
	}
}

func defaulting(fallback jinja.Value) shape {
	return func(v jinja.Value) jinja.Value { return orDefault(v, fallback) }
}

func printed(v jinja.Value) jinja.Value { return orNone(Text(v)) }

func lower(v jinja.Value) jinja.Value { return orNone(strings.ToLower(Text(v))) }

func whereFilters(v jinja.Value) jinja.Value {
	if v == nil {
		return nil
	}
	return NewDict("where_filters", each(record("where_sql_template", nil))(v))
}

// window reads a span such as "7 days".
func window(v jinja.Value) jinja.Value {
	digits, unit, _ := strings.Cut(Text(v), " ")
	count, err := strconv.Atoi(digits)
	if err != nil {
		return nil
	}
	return NewDict("count", count, "granularity", strings.TrimSuffix(strings.ToLower(strings.TrimSpace(unit)), "s"))
}

func export(v jinja.Value) jinja.Value {
	name, config := Lookup(v, "name"), orDefault(Lookup(v, "config"), &jinja.Dict{})
	return NewDict("name", name, "config", NewDict("export_as", orDefault(Lookup(config, "export_as"), "table"),
		"schema_name", Lookup(config, "schema"), "alias", orDefault(Lookup(config, "alias"), name),
		"database", Lookup(config, "database")), "unrendered_config", config)
}
