package main

import (
	"context"
	"errors"
	"slices"
)

func (b *bench) layeredSite(ctx context.Context, t *tool, all layers) (*site, error) {
	return b.newSite(ctx, t, warehouseFile, all.files(t), loadLayerSources())
}

func (b *bench) compileAll(ctx context.Context) error {
	return errors.Join(
		b.with(func(t *tool) error { return b.compile(ctx, t, b.Sizes.Models) }),
		b.with(func(t *tool) error { return b.compile(ctx, t, b.Sizes.manyModels()) }, moult),
		b.with(func(t *tool) error {
			_, err := b.firstBuild(ctx, t, b.Sizes.halfModels())
			return err
		}, bare),
	)
}

// compile is cold: each run has a new project, without the tool's caches.
func (b *bench) compile(ctx context.Context, t *tool, models int) error {
	if t.compile == "" {
		return nil
	}
	return b.measure(work{compiling, models}, t, func(int) (sample, error) {
		s, err := b.layeredSite(ctx, t, newLayers(models))
		if err != nil {
			return sample{}, err
		}
		return s.run(ctx, t.compile)
	})
}

// buildAnew builds a new project, and leaves it for later commands.
func (b *bench) buildAnew(ctx context.Context, t *tool, all layers) (*site, sample, error) {
	s, err := b.layeredSite(ctx, t, all)
	if err != nil {
		return nil, sample{}, err
	}
	taken, err := s.run(ctx, t.build, all.checks(t)...)
	return s, taken, err
}

func (b *bench) firstBuild(ctx context.Context, t *tool, models int) (s *site, err error) {
	err = b.measure(work{firstBuild, models}, t, func(int) (taken sample, err error) {
		s, taken, err = b.buildAnew(ctx, t, newLayers(models))
		return taken, err
	})
	return s, err
}

func (b *bench) buildAll(ctx context.Context) error {
	return errors.Join(b.buildBesideBare(ctx), b.with(func(t *tool) error {
		s, err := b.firstBuild(ctx, t, b.Sizes.Models)
		if err != nil {
			return err
		}
		return b.followBuild(ctx, s)
	}, peers...))
}

func (b *bench) buildBesideBare(ctx context.Context) error {
	pair := slices.DeleteFunc(slices.Clone(b.tools), func(t *tool) bool { return slices.Contains(peers, t.name) })
	sites := map[string]*site{}
	err := b.measureInTurn(work{firstBuild, b.Sizes.Models}, pair, func(t *tool) (taken sample, err error) {
		sites[t.name], taken, err = b.buildAnew(ctx, t, newLayers(b.Sizes.Models))
		return taken, err
	})
	for _, name := range []string{moult, moultOnDbt} {
		if err == nil && sites[name] != nil {
			err = b.followBuild(ctx, sites[name])
		}
	}
	return err
}

// followBuild takes a built project through the commands that follow a first build.
func (b *bench) followBuild(ctx context.Context, s *site) (err error) {
	t, models := s.tool, b.Sizes.Models
	all := newLayers(models)
	then := func(what, command string, checks ...check) {
		if err == nil && command != "" {
			err = b.measure(work{what, models}, t, func(int) (sample, error) { return s.run(ctx, command, checks...) })
		}
	}
	then(secondBuild, t.buildAgain, all.checks(t)...)
	if err == nil && t.state != "" {
		err = s.keepState()
	}
	then(idling, t.idle)
	if err == nil && t.name == moult {
		err = s.write(t.file(all.model(t, layerCount/2, 0, 1)))
		then(planning, "plan")
	}
	return err
}

func (b *bench) scale(ctx context.Context) error {
	return b.with(func(t *tool) error {
		_, err := b.firstBuild(ctx, t, b.Sizes.manyModels())
		return err
	}, moult)
}
