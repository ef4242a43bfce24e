//go:build !unix

package main

import "os"

func flushDisks() {}

func peakBytes(*os.ProcessState) float64 { return 0 }
