//go:build !unix

package filetx

import (
	"io/fs"
	"os"
)

// keepOwner has nothing to do where a new file inherits its folder's rights.
func keepOwner(*os.File, fs.FileInfo) {}

func inode(fs.FileInfo) uint64 { return 0 }
