//go:build !unix

package onyarn

import (
	"fmt"
	"os"
	"runtime"
)

func stampOf(*os.File) (string, error) {
	return "", fmt.Errorf("a %s binary cannot run in a cluster's containers; use --local", runtime.GOOS)
}
