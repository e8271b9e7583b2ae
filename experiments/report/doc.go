// Package report renders what an experiment found. A [Document] becomes terminal text ([Terminal], [Warnings]), one
// JSON document ([JSON]) or a folder of tables, figures and a web page ([Write]), from which [Read] restores it.
package report

import "fmt"

// formatVersion is the version of the manifest, the stored document and the JSON output.
const formatVersion = 1

// An inputError is the user's to mend.
type inputError string

func (e inputError) Error() string { return string(e) }

// BadInput makes the command exit with status 2.
func (inputError) BadInput() bool { return true }

func badInput(format string, args ...any) error { return inputError(fmt.Sprintf(format, args...)) }
