package postgres

import (
	"context"

	"github.com/moult/moult/adapters"
)

// Settle implements adapters.Operations: moult reads values and spells literals in one way only.
func (d *dialect) Settle(ctx context.Context, c adapters.Conn) error {
	s, err := adapters.Session[*session](c)
	if err != nil {
		return err
	}
	s.unsettled = true
	return s.script(ctx, "SET DateStyle = 'ISO'; SET bytea_output = 'hex'; SET standard_conforming_strings = on; "+
		"SET client_encoding = 'UTF8'")
}

// ResetSession implements adapters.Operations.
func (d *dialect) ResetSession(ctx context.Context, c adapters.Conn) error {
	s, err := adapters.Session[*session](c)
	if err != nil {
		return err
	}
	return s.script(ctx, s.pool.resetSettings())
}

// resetSettings gives a session the role and settings of a new one. RESET ALL leaves the role alone.
func (p *pool) resetSettings() string {
	reset := "SET SESSION AUTHORIZATION DEFAULT; RESET ROLE; RESET ALL; " + p.setup
	if p.checksClient.Load() {
		reset += "; " + checkClient
	}
	return reset
}

// script runs several of moult's own statements in one round trip.
func (s *session) script(ctx context.Context, statements string) error {
	if err := s.canSend(statements); err != nil {
		return err
	}
	return failure(ctx, s.conn.Exec(ctx, statements).Close(), statements)
}
