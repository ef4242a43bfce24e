//go:build unix

package main

import (
	"os"
	"runtime"
	"syscall"
)

// flushDisks keeps a command from waiting for what was written before it.
func flushDisks() { syscall.Sync() }

func peakBytes(ended *os.ProcessState) float64 {
	peak := float64(ended.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak * 1024
}
