package parser

import (
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pyyaml"
)

// draftConsumers gives the nodes that read models and are never built: exposures and those of the semantic layer.
func (p *parser) draftConsumers(entries map[string][]*entry) []*draft {
	var drafts []*draft
	for _, e := range entries["exposures"] {
		d := p.draftConsumer(manifest.Exposure, e)
		d.Extra.Set("owner", owner(e.yaml))
		d.Tags = sortedSet(d.Tags)
		d.Config.Set("tags", d.Tags)
		for _, reference := range p.list(e.yaml, "depends_on") {
			p.addReference(d, reference)
		}
		drafts = append(drafts, d)
	}
	for _, e := range entries["metrics"] {
		d := p.draftConsumer(manifest.Metric, e)
		d.addMetricInputs(e.yaml.Get("type_params"))
		drafts = append(drafts, d)
	}
	for _, e := range entries["semantic_models"] {
		d := p.draftConsumer(manifest.SemanticModel, e)
		if model := e.yaml.Get("model"); model != nil {
			p.addReference(d, model)
		}
		drafts = append(drafts, d)
		for _, measure := range p.namedItems(e.yaml, "measures") {
			if jinja.Truth(measure.Get("create_metric").Value()) {
				drafts = append(drafts, p.draftMeasureMetric(e, measure, enabled(d.Node)))
			}
		}
	}
	for _, e := range entries["saved_queries"] {
		d := p.draftConsumer(manifest.SavedQuery, e)
		for _, metric := range p.list(e.yaml.Get("query_params"), "metrics") {
			d.metrics = append(d.metrics, manifest.Ref{Name: inputName(metric), Pos: metric.Pos})
		}
		drafts = append(drafts, d)
	}
	return drafts
}

func (p *parser) draftConsumer(kind manifest.ResourceType, e *entry) *draft {
	d := newDraft(kind, e.input, e.name, e.pos)
	for key, value := range fields(e.yaml) {
		switch key {
		case "tags", "meta":
			d.properties = append(d.properties, newSetting(key, value, e.raw.Get(key)))
		case "name", "description", "config", "depends_on":
		default:
			d.Extra.Set(key, value.Value())
		}
	}
	d.properties = append(d.properties, p.settingsOf(e.yaml.Get("config"), e.raw.Get("config"))...)
	if p.configure(d); enabled(d.Node) {
		d.Description = p.description(e.yaml, e.project, nil)
	}
	if group := lookup(d.Config, "group"); group != nil {
		d.Extra.Set("group", group)
	}
	return d
}

// draftMeasureMetric gives the metric that create_metric asks for.
func (p *parser) draftMeasureMetric(model *entry, measure *pyyaml.Node, enabled bool) *draft {
	name := field(measure, "name")
	yaml := nodeOf(newDict("label", orElse(measure.Get("label").Value(), name), "type", "simple",
		"type_params", newDict("measure", newDict("name", name)), "config", newDict("enabled", enabled)), measure.Pos)
	d := p.draftConsumer(manifest.Metric, &entry{input: model.input, name: name, yaml: yaml, pos: measure.Pos})
	d.measures = []string{name}
	return d
}

// addMetricInputs notes the measures and the metrics that a metric's type_params name.
func (d *draft) addMetricInputs(params *pyyaml.Node) {
	conversion := params.Get("conversion_type_params")
	for _, measure := range []*pyyaml.Node{
		params.Get("measure"), conversion.Get("base_measure"), conversion.Get("conversion_measure"),
	} {
		if !isNull(measure) {
			d.measures = append(d.measures, inputName(measure))
		}
	}
	metrics := []*pyyaml.Node{params.Get("numerator"), params.Get("denominator")}
	if listed := params.Get("metrics"); listed != nil {
		metrics = append(metrics, listed.Items...)
	}
	for _, metric := range slices.DeleteFunc(metrics, isNull) {
		d.metrics = append(d.metrics, manifest.Ref{Name: inputName(metric), Pos: metric.Pos})
	}
}

// inputName reads a metric's input, which is a name or a mapping with one.
func inputName(input *pyyaml.Node) string {
	return textOf(orElse(input.Get("name").Value(), input.Scalar))
}

func owner(yaml *pyyaml.Node) *jinja.Dict {
	return updated(newDict("email", nil, "name", nil), yaml.Get("owner").Value())
}

// collectGroups adds the groups to the manifest, each as manifest.json has it.
func (p *parser) collectGroups(entries []*entry) {
	seen := map[qualifiedName]diag.Pos{}
	for _, e := range entries {
		key := qualifiedName{e.project.Name, e.name}
		if first, taken := seen[key]; taken {
			p.report(diag.DuplicateName.Errorf("the group %s is also defined at %s", e.name, first).At(e.pos).
				WithHint("Rename or remove one of the two."))
			continue
		}
		seen[key] = e.pos
		p.manifest.Groups = append(p.manifest.Groups, newDict(
			"name", e.name, "resource_type", "group", "package_name", e.project.Name, "path", e.path,
			"original_file_path", e.original, "unique_id", "group."+e.project.Name+"."+e.name, "owner", owner(e.yaml),
			"description", e.yaml.Get("description").Value(),
			"config", updated(newDict("meta", emptyDict), e.yaml.Get("config").Value())))
	}
}
