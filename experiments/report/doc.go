// Package report renders what an experiment found. A [Document] becomes terminal text ([Terminal], [Warnings]), one
// JSON document ([JSON]) or a folder of tables, figures and a web page ([Write]), from which [Read] restores it.
package report

import "harness/sim/settings"

// formatVersion is the version of the manifest, the stored document and the JSON output.
const formatVersion = 1

// badInput returns an error that is the user's to mend, and belongs to no key.
func badInput(format string, args ...any) error { return settings.Errorf("", format, args...) }
