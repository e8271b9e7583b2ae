// Package configs holds the example studies, so that an installed program has them.
package configs

import (
	"embed"
	"strings"
)

//go:embed *.yaml
var files embed.FS

// Names lists the examples, without their ending.
func Names() []string {
	entries, _ := files.ReadDir(".") // cannot fail on embedded files
	var names []string
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".yaml"))
	}
	return names
}

// Text returns an example, or nil if there is none of that name.
func Text(name string) []byte {
	text, _ := files.ReadFile(name + ".yaml")
	return text
}
